"""Moved."""

from psymeter.analysis.verdicts.thresholds import *  # noqa: F403
