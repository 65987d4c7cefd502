"""Dialogue benchmarks as rows of scores."""

from collections.abc import Sequence

import pandas as pd

from psymeter.analysis.columns import MEASURE_COLUMNS, SCORE_COLUMNS
from psymeter.dialogue.results import DialogueResult


def dialogue_scores(results: Sequence[DialogueResult]) -> pd.DataFrame:
    return pd.DataFrame(columns=SCORE_COLUMNS)


def case_scores(results: Sequence[DialogueResult]) -> pd.DataFrame:
    return pd.DataFrame(columns=["subject", *MEASURE_COLUMNS, "case", "score"])
