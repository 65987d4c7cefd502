"""Moved."""

from psymeter.analysis.questionnaires.derived import *  # noqa: F403
