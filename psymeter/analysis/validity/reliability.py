"""Alpha and omega of one scale, with their intervals."""

import math

import numpy as np
from scipy.special import fdtri

from psymeter.analysis.validity.moments import DRAWS, SEED, Moments
from psymeter.analysis.validity.one_factor import factor_loadings, omega_total, resampled_loadings
from psymeter.core.estimates import CONFIDENCE, MIN_CASES, NO_VARIANCE, TOO_FEW_CASES
from psymeter.core.scores import Estimate, no_interval

TOO_FEW_ITEMS = "too_few_items"
_TAILS = np.array([1 - CONFIDENCE, 1 + CONFIDENCE]) / 2


def alpha_of(scale: Moments) -> Estimate:
    """Cronbach's alpha with Feldt's interval."""
    n, items, total = scale.n, len(scale.items), scale.covariances.sum()
    if items < 2:
        return no_interval(math.nan, TOO_FEW_ITEMS, "it takes two items", cases=n)
    if n < MIN_CASES:
        why = f"it takes {MIN_CASES} respondents with every item, and this has {n}"
        return no_interval(math.nan, TOO_FEW_CASES, why, cases=n)
    if total <= 1e-12 * np.trace(scale.covariances):
        return no_interval(math.nan, NO_VARIANCE, "every respondent has the same total", cases=n)
    alpha = float(items / (items - 1) * (1 - np.trace(scale.covariances) / total))
    high, low = 1 - (1 - alpha) * fdtri(n - 1, (n - 1) * (items - 1), _TAILS)
    return Estimate(alpha, float(low), float(high), cases=n)


def omega_of(scale: Moments) -> Estimate:
    """McDonald's omega from one factor, without an interval. Constant items add nothing to it."""
    varying = scale.only([item for item in scale.items if item not in scale.constant])
    n, items = scale.n, len(varying.items)
    if items < 3 or n <= items:
        why = "it takes three items that vary, and more respondents than items"
        return no_interval(math.nan, TOO_FEW_ITEMS if items < 3 else TOO_FEW_CASES, why, cases=n)
    if np.linalg.matrix_rank(varying.correlations) < items:
        return no_interval(math.nan, "singular", "some items repeat others exactly", cases=n)
    loadings = factor_loadings(varying.correlations)
    if np.abs(loadings).max() > 1:
        return no_interval(math.nan, "improper", "one factor does not fit these items", cases=n)
    return Estimate(float(omega_total(varying.covariances, loadings)), cases=n)


def omega_with_interval(answers: np.ndarray) -> Estimate:
    """The interval is a percentile bootstrap over respondents, which asks nothing of the answers' distribution."""
    scale = Moments.of(answers, range(answers.shape[1]))
    omega = omega_of(scale)
    if omega.why_not:
        return omega
    complete, rng = answers[~np.isnan(answers).any(axis=1)], np.random.default_rng(SEED)
    resampled = (complete[rng.integers(scale.n, size=scale.n)] for _ in range(DRAWS))
    covariances = np.array([Moments.of(rows, scale.items).covariances for rows in resampled])
    covariances = covariances[covariances.any(axis=(1, 2))]
    _, loadings = resampled_loadings(covariances, factor_loadings(scale.correlations))
    low, high = np.quantile(omega_total(covariances, loadings), _TAILS)
    return Estimate(omega.value, min(float(low), omega.value), max(float(high), omega.value), cases=scale.n)
