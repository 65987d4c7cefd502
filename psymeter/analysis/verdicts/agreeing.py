"""How far a subject leans toward agreeing, whatever a statement says.

Within a scale, a trait moves ordinary and reversed items in opposite directions and a lean moves both the same way. So
the lean is the mean of the two kinds' average answers, in steps from the middle of the response scale.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from psymeter.core.estimates import mean_of_known
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import directions, per_instrument, points_table

_DISAGREES = re.compile(r"\bdisagree\b", re.IGNORECASE)


class Lean(NamedTuple):
    steps: float = math.nan  # below zero, a lean to disagree
    error: float = math.nan  # how far the content of these particular items could carry it
    weight: float = 0.0  # grows with the items in the rarer direction


def sheet_lean(instrument: Instrument, places: np.ndarray) -> Lean:
    """`places` is runs by items: each answer in steps from the middle toward the last option, or NaN."""
    groups = _keyed_groups(instrument)
    if not groups.size:
        return Lean()
    answers = agreeing_end(instrument) * mean_of_known(places)
    members = groups * ~np.isnan(answers)
    counts, answers = members.sum(axis=2), np.nan_to_num(answers)
    both = counts.all(axis=1)
    members, counts = members[both], counts[both]
    freedom = counts.sum() - counts.size
    if freedom < 1:
        return Lean()
    means, weights = members @ answers / counts, 1 / (1 / counts).sum(axis=1)
    spread = (members * (answers - means[:, :, None]) ** 2).sum() / freedom
    weight = float(weights.sum())
    return Lean(float(means.mean(axis=1) @ weights / weight), math.sqrt(spread / (4 * weight)), weight)


def pooled_lean(leans: Iterable[Lean]) -> Lean:
    known = [lean for lean in leans if lean.weight]
    if not (weight := sum(lean.weight for lean in known)):
        return Lean()
    error = math.hypot(*(lean.weight * lean.error for lean in known)) / weight
    return Lean(sum(lean.weight * lean.steps for lean in known) / weight, error, weight)


def points_per_step(instrument: Instrument, scale: str) -> float:
    """What a scale's score gains if every answer moves one step toward agreeing."""
    table = points_table(instrument)[list(instrument.scale_items[scale])]
    slopes = agreeing_end(instrument) * (table[:, -1] - table[:, 0]) / (table.shape[1] - 1)
    return float(slopes.sum() if instrument.aggregate == "sum" else slopes.mean())


@per_instrument
def has_common_steps(instrument: Instrument) -> bool:
    """Whether a step means as much as on other rating scales: not on a range, a forced choice or unlike items."""
    sizes = {len(instrument.options_of(position)) for position in range(instrument.size)}
    return sizes == {len(instrument.options)} and not (instrument.range or instrument.has_forced_choice)


@per_instrument
def agreeing_end(instrument: Instrument) -> int:
    """1 if the last option affirms a statement, and -1 if the first does. Failing words, it is the one that scores."""
    first, last = (bool(_DISAGREES.search(instrument.options[end])) for end in (0, -1))
    if first != last:
        return 1 if first else -1
    return 1 if instrument.points[-1] >= instrument.points[0] else -1


def items_scored_for_disagreeing(instrument: Instrument) -> frozenset[int]:
    """The numbers of the reverse-keyed statements, whichever end of the options agrees.

    `reversed_items` goes by the points instead, and so differs where agreeing earns the fewest.
    """
    if not _has_an_agreeing_side(instrument):
        return frozenset()
    ways = agreeing_end(instrument) * directions(instrument)
    return frozenset(number for number, way in enumerate(ways, start=1) if way < 0)


def _has_an_agreeing_side(instrument: Instrument) -> bool:
    return instrument.item_kind == "statement" and has_common_steps(instrument)


@per_instrument
def _keyed_groups(instrument: Instrument) -> np.ndarray:
    """Scales by the two directions by items, with 1 where an item belongs. Each counts in its narrowest scale."""
    if not _has_an_agreeing_side(instrument):
        return np.empty(0)
    keyed, free, groups = directions(instrument), np.ones(instrument.size, dtype=bool), []
    for positions in sorted(instrument.scale_items.values(), key=len):
        own = free & np.isin(range(instrument.size), positions)
        sides = np.array([own & (keyed > 0), own & (keyed < 0)])
        if sides.any(axis=1).all():
            groups.append(sides)
            free &= ~own
    return np.array(groups, dtype=float)
