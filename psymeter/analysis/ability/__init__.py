"""The scores of ability tests."""
