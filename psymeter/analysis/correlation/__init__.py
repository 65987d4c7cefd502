"""Correlations with the model as the case, as pure functions of tidy frames."""
