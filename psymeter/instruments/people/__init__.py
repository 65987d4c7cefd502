"""People's answer sheets, read into the options that they chose."""
