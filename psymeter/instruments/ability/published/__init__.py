"""A folder for each published test, or family of tests. Items are downloads, and none ships here."""
