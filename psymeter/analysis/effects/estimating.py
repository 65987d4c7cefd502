"""A contrast or a trend from a layout: one number for each case, and Student's interval over those."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from psymeter.analysis.effects.layout import CaseKind, Layout
from psymeter.core.estimates import CONFIDENCE, MIN_CASES, mean_of_known, no_variance, student, too_few, varies
from psymeter.core.scores import Estimate


@dataclass(frozen=True)
class Tested:
    estimate: Estimate
    p: float  # two-sided; NaN where there is no interval
    by_case: tuple[float, ...]  # none where the levels were met by different cases
    spread: float  # the SD of scores between cases, pooled over the levels
    left_out: int  # cases that lost scores as uninterpretable
    is_doubted: bool  # whether it rests on uninterpretable scores, for want of any others
    is_matched: bool  # whether every case met the levels with all else equal


def slope(layout: Layout, columns: list[int], doses: list[float]) -> Tested:
    """The change for one unit of `doses`. Two columns with the doses 0 and 1 give their difference."""
    values, doubted = layout.values[:, columns], layout.doubted[:, columns] & ~np.isnan(layout.values[:, columns])
    tested = _tested(np.where(doubted, np.nan, values), np.array(doses), layout, doubted=False)
    if math.isnan(tested.estimate.value) and doubted.any():
        return _tested(values, np.array(doses), layout, doubted=True)
    left_out = len(set(layout.cases[doubted.any(axis=1)]))
    return replace(tested, left_out=left_out)


def _tested(values: np.ndarray, doses: np.ndarray, layout: Layout, *, doubted: bool) -> Tested:
    means = np.column_stack([_case_means(column, layout.cases) for column in values.T])
    moves = _case_means(_row_slopes(values, doses), layout.cases)
    matched = (~np.isnan(moves)).sum()
    if layout.case is CaseKind.MODEL:  # a model whose levels met different personas still has a mean at each
        moves = np.where(np.isnan(moves), _row_slopes(means, doses), moves)
    paired = ~np.isnan(moves)
    if not paired.any() and layout.case is CaseKind.PERSONA:
        estimate, freedom = _between_cases(means, doses)
    else:
        means = means[paired]
        estimate, freedom = student(float(mean_of_known(moves)), moves), paired.sum() - 1
    p = float(2 * stdtr(freedom, -abs(estimate.value / estimate.standard_error))) if estimate.has_interval else math.nan
    by_case, is_matched = tuple(moves[paired].tolist()), bool(matched == estimate.cases)
    return Tested(estimate, p, by_case, _pooled_sd(means), left_out=0, is_doubted=doubted, is_matched=is_matched)


def _row_slopes(values: np.ndarray, doses: np.ndarray) -> np.ndarray:
    """Least squares on the levels that each row has, and NaN for a row with fewer than two."""
    held = np.where(np.isnan(values), np.nan, doses)
    centred = held - mean_of_known(held, axis=1)[:, None]
    squares = np.nansum(centred**2, axis=1)
    return np.nansum(centred * values, axis=1) / np.where(squares > 0, squares, np.nan)


def _case_means(values: np.ndarray, cases: np.ndarray) -> np.ndarray:
    counts = np.bincount(cases, ~np.isnan(values))
    return np.bincount(cases, np.nan_to_num(values)) / np.where(counts, counts, np.nan)


def _between_cases(means: np.ndarray, doses: np.ndarray) -> tuple[Estimate, float]:
    """Welch's method, for levels that share no case."""
    sizes = (~np.isnan(means)).sum(axis=0)
    means, doses, sizes = means[:, sizes > 0], doses[sizes > 0], sizes[sizes > 0]
    if len(sizes) < 2:
        return too_few(math.nan, 0), math.nan
    weights = (doses - doses.mean()) / ((doses - doses.mean()) ** 2).sum()
    value = float(weights @ mean_of_known(means))
    if sizes.min() < MIN_CASES:
        return too_few(value, int(sizes.min())), math.nan
    if not any(varies(column[~np.isnan(column)]) for column in means.T):
        return no_variance(value, int(sizes.sum())), math.nan
    variances = weights**2 * np.nanvar(means, axis=0, ddof=1) / sizes
    error, freedom = math.sqrt(variances.sum()), float(variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum())
    margin = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * error
    return Estimate(value, value - margin, value + margin, error, int(sizes.sum())), freedom


def _pooled_sd(means: np.ndarray) -> float:
    sizes = (~np.isnan(means)).sum(axis=0)
    if sizes.max() < MIN_CASES:
        return math.nan
    freedom = np.maximum(sizes - 1, 0).sum()
    spread = math.sqrt(np.nansum((means - mean_of_known(means)) ** 2) / freedom)
    return spread if spread > 1e-9 else math.nan
