"""A module for each way to reach a model. Each registers itself, and is cheap to import."""
