"""Moved."""

from psymeter.analysis.questionnaires.scores import *  # noqa: F403
