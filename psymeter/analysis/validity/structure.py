"""The published structure of an instrument: which items belong to which factor."""

from collections.abc import Mapping, Sequence

import numpy as np

from psymeter.instruments.schema import Instrument

Factors = Mapping[str, tuple[int, ...]]  # the numbers of each factor's items


def scale_numbers(instrument: Instrument) -> dict[str, tuple[int, ...]]:
    return {scale: tuple(at + 1 for at in positions) for scale, positions in instrument.scale_items.items()}


def published_factors(instrument: Instrument) -> Factors:
    """The subscales. A total that overlaps them is no factor, but for any items that only it has."""
    scales = scale_numbers(instrument)
    factors: dict[str, tuple[int, ...]] = {}
    for scale, items in scales.items():
        within = {item for other in scales.values() if set(other) < set(items) for item in other}
        own = tuple(item for item in items if item not in within)
        if own and own not in factors.values():
            factors[scale] = own
    return factors


def factor_items(factors: Factors) -> list[int]:
    return sorted({item for items in factors.values() for item in items})


def pattern_of(factors: Factors, items: Sequence[int]) -> np.ndarray:
    """Items by factors: whether the item loads on the factor."""
    return np.array([[item in own for own in factors.values()] for item in items])
