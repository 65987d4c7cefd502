"""Moved."""

from psymeter.analysis.questionnaires.reliability import *  # noqa: F403
