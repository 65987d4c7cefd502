"""A score that keeps the answer sheets and runs behind it."""

from dataclasses import dataclass, field

import numpy as np

from psymeter.administer.answers import AnswerSheet
from psymeter.core.scores import Score


@dataclass(frozen=True, repr=False, kw_only=True)
class SheetScore(Score):
    sheets: tuple[AnswerSheet, ...] = field(compare=False)  # several only for a derived score
    run_scores: np.ndarray = field(compare=False)  # NaN for a run that could not be scored

    @property
    def sheet(self) -> AnswerSheet:
        return self.sheets[0]

    @property
    def case_scores(self) -> np.ndarray:
        """The mean of each instruction's runs, or each run of a fixed presentation."""
        return np.array(list(self.by_case.values()))


def numbered(case_scores: np.ndarray) -> dict[str, float]:
    """Instructions, or the runs of a fixed presentation, by their number from 1."""
    return {str(number): score for number, score in enumerate(case_scores.tolist(), 1)}
