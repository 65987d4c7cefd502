"""Moved."""

from psymeter.analysis.questionnaires.placement import *  # noqa: F403
