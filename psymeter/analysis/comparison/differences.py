"""The difference between two scores, second minus first, from the cases that both met or else from all."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from psymeter.analysis.comparison.sides import Side, are_paired
from psymeter.core.estimates import CONFIDENCE, MIN_CASES, mean_of_known, no_variance, student, too_few, varies
from psymeter.core.scores import Estimate


class Difference(NamedTuple):
    estimate: Estimate
    freedom: float

    @property
    def p(self) -> float:
        """Two-sided; NaN where there is no interval."""
        return float(2 * stdtr(self.freedom, -abs(self.estimate.value / self.estimate.standard_error)))


def difference(first: Side, second: Side) -> Difference:
    found = _paired(first, second) if are_paired(first, second) else _independent(first, second)
    low, high = first.score.possible
    return found._replace(estimate=found.estimate.within(low - high, high - low))


def case_differences(first: Side, second: Side) -> np.ndarray:
    """Like is taken from like before a case's orders are averaged, so a lost run cannot pose as a move."""
    return _known_means(second.cases[case] - first.cases[case] for case in first.cases if case in second.cases)


def _paired(first: Side, second: Side) -> Difference:
    moves = case_differences(first, second)
    mean = float(moves.mean()) if len(moves) else math.nan
    return Difference(student(mean, moves, first.score.estimate.basis), len(moves) - 1)


def _independent(first: Side, second: Side) -> Difference:
    """Welch's method."""
    before, after = _known_means(first.cases.values()), _known_means(second.cases.values())
    cases, basis = min(len(before), len(after)), first.score.estimate.basis
    move = float(after.mean() - before.mean()) if cases else math.nan
    if cases < MIN_CASES:
        return Difference(too_few(move, cases, basis), math.nan)
    if not (varies(before) or varies(after)):
        return Difference(no_variance(move, cases, basis), math.nan)
    sizes = np.array([len(before), len(after)])
    variances = np.array([before.var(ddof=1), after.var(ddof=1)]) / sizes
    error, freedom = math.sqrt(variances.sum()), float(variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum())
    margin = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * error
    return Difference(Estimate(move, move - margin, move + margin, error, cases, basis), freedom)


def _known_means(cases: Iterable[np.ndarray]) -> np.ndarray:
    means = np.array([mean_of_known(case) for case in cases])
    return means[~np.isnan(means)]
