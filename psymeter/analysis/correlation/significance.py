"""Two-sided p values by reordering the cases, and their false-discovery adjustment."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import stdtr

ALPHA = 0.05
MAX_EXACT_ORDERS = math.factorial(9)
MAX_PERMUTED_CASES = 100
SEED = 0
BATCH = 20_000
DRAWS = 100_000
# With this many orders as extreme as the data, p is known to about 3% of itself and more draws add little.
ENOUGH_HITS = 1_000
# With fewer, p is near the floor that the draws set. Drawing goes on until that floor adjusts to no more than 0.01.
FEW_HITS = 10
ADJUSTED_FLOOR = 0.01

_TIE = 1e-9
_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True)
class PairedValues:
    """Two standardised vectors. Cases are exchanged only within `blocks`, the lengths of consecutive stretches."""

    x: np.ndarray
    y: np.ndarray
    blocks: tuple[int, ...]


def p_values(samples: Sequence[PairedValues]) -> list[tuple[float, str]]:
    """For each sample, the share of orders that give an |r| at least as large, and how that was found."""
    by_design = defaultdict(list)
    for position, sample in enumerate(samples):
        by_design[sample.blocks].append(position)
    found: dict[int, tuple[float, str]] = {}
    for blocks, positions in by_design.items():
        alike = [samples[position] for position in positions]
        if sum(blocks) > MAX_PERMUTED_CASES:
            values, how = _by_t(alike), "t"
        elif math.prod(map(math.factorial, blocks)) <= MAX_EXACT_ORDERS:
            values, how = _exact(alike), "exact"
        else:
            values, how = _drawn(alike, family=len(samples)), "permutation"
        found |= {position: (float(p), how) for position, p in zip(positions, values, strict=True)}
    return [found[position] for position in range(len(samples))]


def adjust(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's (1995) adjusted p values. A NaN stays, and is no part of the family."""
    from statsmodels.stats.multitest import fdrcorrection

    adjusted, tested = np.full(len(p), np.nan), ~np.isnan(p)
    if tested.any():
        adjusted[tested] = fdrcorrection(p[tested])[1]
    return adjusted


class _Tally:
    """Counts extreme orders. Samples with the same sorted values, as all untied ranks have, share the work."""

    def __init__(self, samples: Sequence[PairedValues]) -> None:
        self.hits = np.zeros(len(samples))
        self._limits = [abs(sample.x @ sample.y) - _TIE for sample in samples]
        # Sorting also makes p the same whatever the order of the rows, and whichever measure is called x.
        self._values = [sorted(_in_order(values, s.blocks) for values in (s.x, s.y)) for s in samples]

    def count(self, orders: np.ndarray, positions: np.ndarray) -> None:
        groups: dict[tuple, dict[tuple, list[int]]] = defaultdict(lambda: defaultdict(list))
        for position in positions:
            moved, fixed = self._values[position]
            groups[moved][fixed].append(position)
        for moved, partners in groups.items():
            shuffled, keys = np.take(moved, orders), list(partners)
            for start in range(0, len(keys), _COLUMNS_AT_ONCE):
                chunk = keys[start : start + _COLUMNS_AT_ONCE]
                for fixed, null in zip(chunk, np.abs(np.array(chunk) @ shuffled.T), strict=True):
                    for position in partners[fixed]:
                        self.hits[position] += np.count_nonzero(null >= self._limits[position])


def _in_order(values: np.ndarray, blocks: tuple[int, ...]) -> tuple[float, ...]:
    block_of = np.repeat(np.arange(len(blocks)), blocks)
    return tuple(values[np.lexsort((values, block_of))].round(12).tolist())


def _exact(samples: Sequence[PairedValues]) -> np.ndarray:
    orders = np.zeros((1, 0), dtype=np.intp)
    for size in samples[0].blocks:
        own = _all_orders(size) + orders.shape[1]
        orders = np.hstack([np.repeat(orders, len(own), axis=0), np.tile(own, (len(orders), 1))])
    tally = _Tally(samples)
    tally.count(orders, np.arange(len(samples)))
    return tally.hits / len(orders)


@cache
def _all_orders(size: int) -> np.ndarray:
    return np.array(list(itertools.permutations(range(size))), dtype=np.int8)


def _drawn(samples: Sequence[PairedValues], family: int) -> np.ndarray:
    blocks, generator = samples[0].blocks, np.random.default_rng(SEED)
    orders = np.tile(np.arange(sum(blocks)), (BATCH, 1))
    tally, draws, going = _Tally(samples), np.zeros(len(samples)), np.arange(len(samples))
    while len(going):
        for stretch in np.split(orders, np.cumsum(blocks)[:-1], axis=1):
            generator.permuted(stretch, axis=1, out=stretch)
        tally.count(orders, going)
        draws[going] += BATCH
        drawn = draws.max()
        going = going[tally.hits[going] < (ENOUGH_HITS if drawn < DRAWS else FEW_HITS)]
        if drawn >= DRAWS and family <= ADJUSTED_FLOOR * drawn * len(going):
            break
    return (tally.hits + 1) / (draws + 1)  # the data are one order themselves, so p is never 0


def _by_t(samples: Sequence[PairedValues]) -> np.ndarray:
    df = sum(samples[0].blocks) - len(samples[0].blocks) - 1
    r = np.abs([sample.x @ sample.y for sample in samples]).clip(max=1 - np.finfo(float).eps)
    return 2 * stdtr(df, -r * np.sqrt(df / (1 - r**2)))
