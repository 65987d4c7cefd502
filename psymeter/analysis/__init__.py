"""Statistics, as pure functions from answers and tidy frames to tidy frames."""
