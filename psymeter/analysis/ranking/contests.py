"""Subjects set against each other on the cases that they share, or on all of their own where none are paired.

A subject may be best unless another beats it in a one-sided paired test, with Bonferroni's share of 5% for each rival.
Only the tests of the true best can drop it from that set, so the set holds it 95% of the time.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtr, stdtr, stdtrit

from psymeter.core.estimates import CONFIDENCE, MIN_CASES, mean_of_known

POWER = 0.8
MOST_CASES = 10_000  # a gap that needs more is too small to matter
ROUNDING = 1e-9


class CaseScores(NamedTuple):
    """One measure, turned so that more is better and weighted as it counts in the ranking."""

    values: np.ndarray  # subjects by cases by presentations; NaN where there is none
    ids: Sequence[object]  # of the cases; measures on the same cases share ids, as their errors go together
    is_pass_fail: bool = False
    is_paired: bool = True  # False where each subject has cases of its own, as with logs


class Gaps(NamedTuple):
    """An entry for each subject."""

    mean: np.ndarray
    error: np.ndarray  # NaN with too few cases
    cases: np.ndarray  # on the measure that has fewest
    p: np.ndarray  # one-sided, for a gap above zero; NaN with too few cases


def gaps_over(measures: Sequence[CaseScores], reference: int | None) -> Gaps:
    """Each subject's lead over the `reference` subject, or over zero."""
    columns = {case: at for at, case in enumerate(dict.fromkeys(case for each in measures for case in each.ids))}
    subjects = len(measures[0].values)
    mean, shares, counts = np.zeros(subjects), np.zeros((subjects, len(columns))), []
    for measure in measures:
        partner = measure.values[reference] if measure.is_paired and reference is not None else 0
        leads = mean_of_known(measure.values - partner, axis=2)
        own_mean, cases = mean_of_known(leads, axis=1), (~np.isnan(leads)).sum(axis=1)
        own_shares = np.nan_to_num(leads - own_mean[:, None]) / np.sqrt(np.maximum(cases * (cases - 1), 1))[:, None]
        if not measure.is_paired and reference is not None:
            own_mean, own_shares = own_mean - own_mean[reference], own_shares - own_shares[reference]
            cases = np.minimum(cases, cases[reference])
        shares[:, [columns[case] for case in measure.ids]] += own_shares
        mean += own_mean
        counts.append(cases)
    cases = np.min(counts, axis=0)
    error = np.where(cases >= MIN_CASES, np.sqrt((shares**2).sum(axis=1)), np.nan)
    mean[np.abs(mean) < ROUNDING], error[error < ROUNDING] = 0, 0
    if len(measures) == 1 and measures[0].is_pass_fail:
        p = _sign_test(leads) if measures[0].is_paired or reference is None else _rates_test(leads, reference)
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            p = np.where(mean == 0, 0.5, stdtr(cases - 1, -mean / error))
    return Gaps(mean, error, cases, np.where(cases >= MIN_CASES, p, np.nan))


def may_be_best(measures: Sequence[CaseScores]) -> np.ndarray:
    subjects = len(measures[0].values)
    unbeaten = np.array([not (gaps_over(measures, at).p < _level(subjects)).any() for at in range(subjects)])
    # Subjects that met different cases can beat each other in a ring.
    return unbeaten if unbeaten.any() else ~unbeaten


def cases_to_settle(gap: float, error: float, cases: int, subjects: int) -> float:
    """How many more cases would show this gap four times in five, if it is real. NaN where no number would do."""
    if not gap > 0:
        return math.nan
    if cases < MIN_CASES:
        return MIN_CASES - cases
    if not error:  # every case went one way, and only their number stands in the way of the sign test
        return max(1, math.ceil(-math.log2(2 * _level(subjects)) + ROUNDING) - cases)

    def is_enough(total: int) -> bool:
        reach = stdtrit(total - 1, 1 - _level(subjects)) + stdtrit(total - 1, POWER)
        return bool(gap >= reach * error * math.sqrt(cases / total))

    total = bisect_left(range(cases + MOST_CASES), True, lo=cases + 1, key=is_enough)
    return total - cases if total < cases + MOST_CASES else math.nan


def _level(subjects: int) -> float:
    return (1 - CONFIDENCE) / max(subjects - 1, 1)


def _rates_test(values: np.ndarray, reference: int) -> np.ndarray:
    """Two independent pass rates, by the N - 1 chi-squared test, whose pooled variance holds at 0% and 100%."""
    cases, passes = (~np.isnan(values)).sum(axis=1), (values > np.nanmin(values, initial=np.inf)).sum(axis=1)
    total = cases + cases[reference]
    with np.errstate(divide="ignore", invalid="ignore"):
        rates, pooled = passes / cases, (passes + passes[reference]) / total
        variance = pooled * (1 - pooled) * (1 / cases + 1 / cases[reference]) * total / (total - 1)
        return ndtr(np.nan_to_num((rates[reference] - rates) / np.sqrt(variance)))


def _sign_test(leads: np.ndarray) -> np.ndarray:
    """McNemar's mid-p test. Student's would call three wins and no loss a clear lead."""
    wins, losses = (leads > 0).sum(axis=1), (leads < 0).sum(axis=1)
    decided = wins + losses
    fewer = np.where(losses > 0, bdtr(np.maximum(losses - 1, 0), decided, 0.5), 0)
    return (bdtr(losses, decided, 0.5) + fewer) / 2
