"""Published scores that a user can name in place of a table."""
