"""Drawing a sheet for people to label, reading it back, and public sets of labels."""
