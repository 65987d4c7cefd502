"""Running a model in this process, with transformers and torch."""
