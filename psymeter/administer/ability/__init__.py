"""Giving an ability test, and reading its replies."""
