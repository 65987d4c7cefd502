"""Intervals over cases. The turns of one dialogue are not independent, so the dialogue is always the case."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from psymeter.analysis.estimates import MIN_CASES, Estimate, estimate, half_width, mean_of_known, no_interval
from psymeter.dialogue.heartbench import overall_score

CASES = "cases"
UNSCORED = no_interval(math.nan, "no case could be scored")


def mean_estimate(values: Sequence[float], low: float, high: float) -> Estimate:
    """The mean with Student's interval, cut to the scale. NaNs are left out."""
    known = np.array([value for value in values if not math.isnan(value)])
    if not len(known):
        return UNSCORED
    return _within(estimate(float(known.mean()), known, reflects=CASES), low, high)


def share_estimate(shares: Sequence[float], sizes: Sequence[float], whole: float = 100) -> Estimate:
    """The pooled share of `whole`, from each case's share (0 to 1) of its own `sizes` trials.

    Wilson's interval takes the number of independent trials that would give the variance seen between cases. Where
    none is seen, as at 0%, each case counts as one trial.
    """
    share, size = np.array(shares, dtype=float), np.array(sizes, dtype=float)
    share, size = share[~np.isnan(share)], size[~np.isnan(share)]
    cases = len(share)
    if not cases:
        return UNSCORED
    pooled, score = float(share @ size / size.sum()), float(share @ size * whole / size.sum())
    if cases < MIN_CASES:
        return _too_few(score, cases)
    variance = cases / (cases - 1) * (((share - pooled) * size) ** 2).sum() / size.sum() ** 2
    trials = np.clip(pooled * (1 - pooled) / variance, cases, size.sum()) if variance > 1e-18 else cases
    t = half_width(math.sqrt(cases), cases)
    centre = (pooled + t**2 / (2 * trials)) / (1 + t**2 / trials)
    margin = t * math.sqrt(pooled * (1 - pooled) / trials + t**2 / (4 * trials**2)) / (1 + t**2 / trials)
    low, high = 0.0 if pooled == 0 else centre - margin, 1.0 if pooled == 1 else centre + margin
    return Estimate(score, float(low * whole), float(high * whole), CASES)


def ability_mean_estimate(cases: Sequence[Mapping[str, float]]) -> Estimate:
    """HeartBench's mean of ability means, with the error that follows from each case's part in all its abilities."""
    if not cases:
        return UNSCORED
    score = overall_score(cases)
    if len(cases) < MIN_CASES:
        return _too_few(score, len(cases))
    abilities = sorted({ability for case in cases for ability in case})
    table = np.array([[case.get(ability, math.nan) for ability in abilities] for case in cases])
    counts = (~np.isnan(table)).sum(axis=0)
    residuals = np.nan_to_num(table - mean_of_known(table))
    if np.abs(residuals).max() < 1e-9:
        return no_interval(score, "no variance between cases")
    variance = ((residuals / np.sqrt(counts * np.maximum(counts - 1, 1))).sum(axis=1) ** 2).sum()
    # An ability seen once shows no spread of its own, so it is given that of the others.
    variance += (counts == 1).sum() * (residuals**2).sum() / (counts - 1).sum()
    margin = half_width(math.sqrt(variance * len(cases)) / len(abilities), len(cases))
    return _within(Estimate(score, score - margin, score + margin, CASES), 0, 100)


def _too_few(score: float, cases: int) -> Estimate:
    return no_interval(score, f"it takes {MIN_CASES} cases, and this score has {cases}")


def _within(found: Estimate, low: float, high: float) -> Estimate:
    ci_low, ci_high = np.clip([found.ci_low, found.ci_high], low, high).tolist()
    return found._replace(ci_low=ci_low, ci_high=ci_high)
