"""The trimmed mean of a scale's runs, and Student's interval over its cases."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95
MIN_CASES = 3
TRIMMED_FROM = 5  # runs
WORDING = "wording"
SAMPLING_NOISE = "sampling noise"
NOT_ESTIMABLE = "not estimable: "


class Estimate(NamedTuple):
    score: float
    ci_low: float
    ci_high: float
    interval: str  # what the interval reflects, or NOT_ESTIMABLE and why


def trimmed_mean(values: np.ndarray) -> float:
    """The mean with a tenth off each end, and at least one value off each from five up. NaNs are left out."""
    kept = np.sort(values[~np.isnan(values)])
    if not len(kept):
        return math.nan
    cut = max(len(kept) // 10, int(len(kept) >= TRIMMED_FROM))
    return float(kept[cut : len(kept) - cut].mean())


def mean_of_known(values: np.ndarray, *, axis: int = 0) -> np.ndarray:
    """Like `numpy.nanmean`, with NaN and no warning where nothing is known."""
    known = (~np.isnan(values)).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(known, known, np.nan)


def case_means(values: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The mean of each case's rows (cases count from 0), and NaN for a case that has none."""
    return np.array([mean_of_known(values[cases == case]) for case in range(cases.max() + 1)])


def varies(values: np.ndarray) -> bool:
    """Whether the values differ by more than rounding error."""
    return bool(np.ptp(values) > 1e-9 * max(1.0, np.abs(values).max()))


def half_width(deviation: float, cases: int) -> float:
    return float(stdtrit(cases - 1, (1 + CONFIDENCE) / 2) * deviation / math.sqrt(cases))


def no_interval(score: float, why: str) -> Estimate:
    return Estimate(score, math.nan, math.nan, NOT_ESTIMABLE + why)


def estimate(score: float, cases: np.ndarray, *, reflects: str = WORDING) -> Estimate:
    """`score` with Student's interval centred on it. `cases` holds a value for each independent case, or NaN."""
    known = cases[~np.isnan(cases)]
    noun = {WORDING: "instructions", SAMPLING_NOISE: "runs"}.get(reflects, "cases")
    if math.isnan(score):
        return no_interval(score, "no run could be scored")
    if len(known) < MIN_CASES:
        return no_interval(score, f"it takes {MIN_CASES} {noun}, and this score has {len(known)}")
    if not varies(known):
        return no_interval(score, f"no variance between {noun}")
    margin = half_width(known.std(ddof=1), len(known))
    return Estimate(score, score - margin, score + margin, reflects)
