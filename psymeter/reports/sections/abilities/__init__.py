"""The ability tests: scores beside the blind score and published totals, items, and methods."""
