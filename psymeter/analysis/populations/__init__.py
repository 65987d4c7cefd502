"""One model under many personas, taken as a whole."""
