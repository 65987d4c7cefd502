"""Moved."""

from psymeter.analysis.verdicts.style import *  # noqa: F403
