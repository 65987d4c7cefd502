"""A whole study: its plan, running it, and loading its results."""
