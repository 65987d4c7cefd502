"""A sample as its size, means and covariances, which is all that a factor model reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

DRAWS = 400
SEED = 1951
_NO_VARIANCE = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class Moments:
    n: int
    items: tuple[int, ...]  # their numbers, from 1
    means: np.ndarray
    covariances: np.ndarray  # divided by n, as maximum likelihood has them

    @classmethod
    def of(cls, points: np.ndarray, items: Sequence[int]) -> Self:
        """From a row for each respondent. Those who lack an item are left out."""
        points = points[~np.isnan(points).any(axis=1)]
        n = len(points)
        means = points.sum(axis=0) / max(n, 1)
        centred = points - means
        covariances = centred.T @ centred / max(n, 1)
        # Rounding leaves a constant item a trace of variance, which would then correlate with anything.
        varies = np.diag(covariances) > _NO_VARIANCE * np.maximum(means**2, 1)
        return cls(n, tuple(items), means, covariances * np.outer(varies, varies))

    def positions(self, items: Sequence[int]) -> list[int]:
        return [self.items.index(item) for item in items]

    def only(self, items: Sequence[int]) -> "Moments":
        at = self.positions(items)
        return Moments(self.n, tuple(items), self.means[at], self.covariances[np.ix_(at, at)])

    @property
    def deviations(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariances))

    @property
    def constant(self) -> list[int]:
        return [item for item, deviation in zip(self.items, self.deviations, strict=True) if deviation == 0]

    @cached_property
    def correlations(self) -> np.ndarray:
        return as_correlations(self.covariances)

    def draws(self, n: int) -> np.ndarray:
        """The covariances of many normal samples of `n` from this one, by Bartlett's decomposition."""
        rng, size = np.random.default_rng(SEED), len(self.items)
        rank = min(n - 1, size)
        triangles = np.tril(rng.standard_normal((DRAWS, size, rank)), -1)
        triangles[:, range(rank), range(rank)] = np.sqrt(rng.chisquare(n - 1 - np.arange(rank), (DRAWS, rank)))
        values, vectors = np.linalg.eigh(self.covariances)
        roots = vectors * np.sqrt(values.clip(0)) * (self.deviations > 0)[:, None] @ triangles
        return roots @ roots.transpose(0, 2, 1) / n

    def __repr__(self) -> str:
        return f"Moments(n={self.n}, {len(self.items)} items)"


def as_correlations(covariances: np.ndarray) -> np.ndarray:
    """Of one matrix or a stack of them. A constant item correlates 0 with everything, itself included."""
    deviations = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
    scale = 1 / np.where(deviations > 0, deviations, np.inf)
    return covariances * scale[..., :, None] * scale[..., None, :]


def name_items(items: Sequence[int], *, most: int = 6) -> str:
    """'item 3', 'items 3, 4 and 9', 'items 1, 2, 3, 4, 5 and 12 more'."""
    if len(items) == 1:
        return f"item {items[0]}"
    *first, last = [*items[: most - 1], f"{len(items) - most + 1} more"] if len(items) > most else items
    return f"items {', '.join(map(str, first))} and {last}"
