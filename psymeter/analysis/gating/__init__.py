"""Holding a study to floors, ceilings and one-sided moves, as a CI job does."""
