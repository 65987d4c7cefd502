"""One scale as one factor. Each function takes a matrix or a stack of them, so that resampling costs little."""

import numpy as np

from psymeter.analysis.validity.moments import as_correlations

_STEPS = 500
_SETTLED = 1e-7


def factor_loadings(correlations: np.ndarray, *, start: np.ndarray | None = None, steps: int = _STEPS) -> np.ndarray:
    """Standardised least-squares loadings, where principal axes converge. Their sum is made positive."""
    between = _off_diagonal(correlations)
    if start is None:
        # The sample's leading component, not the key's direction, so that items which run against the key show it.
        values, vectors = np.linalg.eigh(between)
        start = vectors[..., -1] * np.sqrt(values[..., -1:].clip(0))
    loadings = start
    for _ in range(steps):
        others = (loadings**2).sum(axis=-1, keepdims=True) - loadings**2
        move = (between @ loadings[..., None])[..., 0] / others.clip(1e-9) - loadings
        loadings = loadings + move / 2  # a whole move would swing between too large and too small
        if np.abs(move).max() < _SETTLED:
            break
    return loadings * np.where(loadings.sum(axis=-1, keepdims=True) < 0, -1, 1)


def omega_total(covariances: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """McDonald's omega of the unweighted sum."""
    variances = np.diagonal(covariances, axis1=-2, axis2=-1)
    common = (loadings * np.sqrt(variances)).sum(axis=-1) ** 2
    return common / (common + ((1 - loadings**2) * variances).sum(axis=-1))


def misfit(correlations: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """The root mean square of the correlations that one factor leaves unexplained."""
    size = loadings.shape[-1]
    residuals = _off_diagonal(correlations - loadings[..., :, None] * loadings[..., None, :])
    return np.sqrt((residuals**2).sum(axis=(-2, -1)) / (size * (size - 1)))


def congruence(loadings: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Tucker's coefficient. A factor's sign is arbitrary, so it is never negative."""
    lengths = np.linalg.norm(loadings, axis=-1) * np.linalg.norm(others, axis=-1)
    return np.abs((loadings * others).sum(axis=-1)) / np.where(lengths > 0, lengths, np.nan)


def resampled_loadings(covariances: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlations and loadings of a stack. Among hundreds some never settle, and percentiles can bear that."""
    correlations = as_correlations(covariances)
    return correlations, factor_loadings(correlations, start=start, steps=40).clip(-1, 1)


def _off_diagonal(matrices: np.ndarray) -> np.ndarray:
    return matrices * (1 - np.eye(matrices.shape[-1]))
