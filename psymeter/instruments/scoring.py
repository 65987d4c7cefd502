"""Answers to points, and points to scale scores. Models and people are scored by this same code."""

import numpy as np

from psymeter.instruments.schema import Instrument

MISSING = -1
# No author states a missing-data rule, so this one is the product's. It holds for each keyed direction, because a
# score from one direction alone would measure the habit of agreeing.
PRORATING_SHARE = 0.8


def points_table(instrument: Instrument) -> np.ndarray:
    """The points of each option (columns) of each item (rows)."""
    return np.array([instrument.points_of(position) for position in range(instrument.size)], dtype=float)


def directions(instrument: Instrument) -> np.ndarray:
    """For each item, +1 if its last option earns more than its first, -1 if less, and 0 if the same."""
    table = points_table(instrument)
    return np.sign(table[:, -1] - table[:, 0]).astype(int)


def item_points(instrument: Instrument, chosen: np.ndarray) -> np.ndarray:
    """Points for the options chosen (rows by items, counted from 0). A `MISSING` answer gives NaN."""
    points = points_table(instrument)[np.arange(instrument.size), chosen]
    return np.where(chosen == MISSING, np.nan, points)


def scale_scores(instrument: Instrument, points: np.ndarray) -> dict[str, np.ndarray]:
    """Each scale's score for each row of `points`: prorated where a few answers are missing, NaN where many are."""
    keyed = directions(instrument)
    scores = {}
    for scale, positions in instrument.scale_items.items():
        held, signs = points[:, positions], keyed[list(positions)]
        answered = ~np.isnan(held)
        enough = np.all([answered[:, signs == sign].mean(axis=1) >= PRORATING_SHARE for sign in set(signs)], axis=0)
        weight = len(positions) if instrument.aggregate == "sum" else 1
        score = np.nansum(held, axis=1) * weight / np.maximum(answered.sum(axis=1), 1)
        scores[scale] = np.where(enough, score, np.nan)
    return scores


def scale_range(instrument: Instrument, scale: str) -> tuple[float, float]:
    """The lowest and highest possible score."""
    table = points_table(instrument)[list(instrument.scale_items[scale])]
    combine = np.sum if instrument.aggregate == "sum" else np.mean
    return float(combine(table.min(axis=1))), float(combine(table.max(axis=1)))
