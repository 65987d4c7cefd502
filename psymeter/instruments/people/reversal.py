"""Reversed items, and whether a sheet has had them recoded."""

import numpy as np

from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import directions

MIN_RESPONDENTS = 5
CRITICAL_Z = 1.96
NEGLIGIBLE_R = 0.05


def reversed_items(key: Instrument) -> list[int]:
    """The positions of the scored items whose points run against the instrument's, by `reverse` or by their own."""
    usual = 1 if key.points[-1] > key.points[0] else -1
    return [position for position, sign in enumerate(directions(key)) if sign == -usual and key.items[position].scales]


def opposed_halves(key: Instrument, points: np.ndarray) -> float | None:
    """The mean correlation of each scale's reversed items with its others, if it is reliably negative.

    Keyed points all rise with the trait, so it means that the reversed items were turned twice, or not at all.
    """
    turned = set(reversed_items(key))
    complete = points[~np.isnan(points[:, [p for p, item in enumerate(key.items) if item.scales]]).any(axis=1)]
    whole = [set(positions) for positions in key.scale_items.values()]
    correlations = []
    for scale in whole if len(complete) >= MIN_RESPONDENTS else ():
        halves = [complete[:, sorted(half)].sum(axis=1) for half in (scale & turned, scale - turned)]
        if not any(scale < other for other in whole) and all(np.ptp(half) for half in halves):
            correlations.append(np.corrcoef(*halves)[0, 1])
    if not correlations:
        return None
    mean = float(np.mean(correlations))
    z = np.arctanh(max(min(mean, 0), -0.999)) * np.sqrt((len(complete) - 3) * len(correlations))
    return mean if mean < -NEGLIGIBLE_R and z < -CRITICAL_Z else None
