"""Two subjects side by side."""
