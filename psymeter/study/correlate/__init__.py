"""Correlating the measures of studies and tables, with the model as the case."""

from psymeter.study.correlate.correlating import Correlations, correlate

__all__ = ["Correlations", "correlate"]
