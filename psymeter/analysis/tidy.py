"""Moved."""

from psymeter.analysis.questionnaires.tidy import *  # noqa: F403
