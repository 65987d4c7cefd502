"""Moved."""

from psymeter.analysis.questionnaires.points import *  # noqa: F403
