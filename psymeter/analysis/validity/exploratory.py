"""How many factors the answers hold, by parallel analysis, and how the items load on them."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from psymeter.analysis.validity.confirmatory import obstacle
from psymeter.analysis.validity.moments import Moments, as_correlations
from psymeter.core.scores import CAUTION, Finding

CHANCE_QUANTILE = 0.95


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Parallel:
    """Horn's parallel analysis of principal components. Constant items have no part in it."""

    sample: Moments
    eigenvalues: np.ndarray = field(default_factory=_nothing)
    by_chance: np.ndarray = field(default_factory=_nothing)
    why_not: Finding | None = None

    @property
    def retained(self) -> int | None:
        return None if self.why_not else int(np.cumprod(self.eigenvalues > self.by_chance).sum())


def parallel_analysis(sample: Moments) -> Parallel:
    varying = sample.only([item for item in sample.items if item not in sample.constant])
    size = len(varying.items)
    if why := obstacle(sample if size < 2 else varying):
        return Parallel(varying, why_not=Finding(why.code, CAUTION, f"No parallel analysis: {why.text}."))
    unrelated = Moments(sample.n, varying.items, varying.means, np.eye(size))
    by_chance = np.quantile(np.linalg.eigvalsh(as_correlations(unrelated.draws(sample.n))), CHANCE_QUANTILE, axis=0)
    return Parallel(varying, np.linalg.eigvalsh(varying.correlations)[::-1], by_chance[::-1])


def rotated_loadings(parallel: Parallel) -> np.ndarray | None:
    """Items by retained factors, strongest first: principal axes, turned by oblimin. None if improper."""
    from statsmodels.multivariate.factor import Factor

    if not parallel.retained:
        return None
    with warnings.catch_warnings(action="ignore"):
        fitted = Factor(corr=parallel.sample.correlations, n_factor=parallel.retained, method="pa").fit(maxiter=200)
        if fitted.communality.max() > 1:
            return None
        if parallel.retained > 1:
            fitted.rotate("oblimin")
    loadings = np.real(np.asarray(fitted.loadings))
    loadings = loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)
    return loadings[:, np.argsort(-(loadings**2).sum(axis=0))]
