"""A subject's scale beside the same scale of one stock line."""

import math
from statistics import fmean
from typing import NamedTuple

from psymeter.core.estimates import MIN_CASES
from psymeter.dialogue.scales import Scale


class Matched(NamedTuple):
    """The mean scores on the cases that have one from both."""

    cases: int
    subject: float
    stock: float


def blind_score(scale: Scale, stock: Scale | None) -> float:
    """Where the benchmark's own arithmetic gives none. A count of cases is scaled up to as many as the subject has."""
    if stock is None or not stock.scored or scale.better is None or not math.isnan(scale.blind):
        return scale.blind
    if len(stock.scored) < min(MIN_CASES, len(scale.scored)):  # the sample barely touched this scale's cases
        return math.nan
    return stock.estimate.value * (len(scale.scored) / len(stock.scored) if scale.is_count else 1)


def matched(scale: Scale, stock: Scale | None) -> Matched | None:
    if stock is None or scale.better is None:
        return None
    held, stocked = scale.result.dialogues, stock.result.dialogues
    # Two subjects' logs may share an id and differ in text.
    shared = {case for case in set(scale.scored) & set(stock.scored) if held[case].case == stocked[case].case}
    if not shared:
        return None
    return Matched(len(shared), *(fmean(own.cases[case].score for case in shared) for own in (scale, stock)))
