"""Holding a comparison to margins, so that a CI job can fail when a scale moves either way."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from psymeter import files
from psymeter.analysis.amounts import Amount
from psymeter.analysis.comparison.soundness import silent_cases, why_unsound
from psymeter.core.errors import InputError
from psymeter.core.scores import UNTESTED, Score
from psymeter.core.text import count

WITHIN = "within"
PAST = "past"
UNJUDGED = "cannot be judged"
EVERY_SCALE = ""


class Held(NamedTuple):
    margin: float  # in points
    gate: str  # WITHIN, PAST, UNJUDGED, or "" where no margin applies
    note: str = ""  # why it fails


def parse_margins(margins: Sequence[str | float]) -> dict[str, Amount]:
    """Margins such as `3`, `5%`, `tas20=3` and `iri:EC=2`, by what they apply to."""
    split = (str(margin).rpartition("=") for margin in margins)
    return {target.strip().casefold(): Amount.parse(amount, "margin") for target, _, amount in split}


def check_targets(margins: Mapping[str, Amount], scores: Sequence[Score]) -> None:
    known = {EVERY_SCALE, *(target for score in scores for target in _targets(score))}
    for target in margins.keys() - known:
        raise InputError(
            f"A margin names '{target}', which is not in the comparison.{files.suggest(target, known)} "
            "Name an instrument, or one of its scales as in tas20:total=2."
        )


def held_to_margin(
    first: Score | None, second: Score | None, move: float, margins: Mapping[str, Amount], seconds: Iterable[Score]
) -> Held:
    """`move` is NaN where the two cannot be compared, and `seconds` are all the second subject's scores."""
    present = [score for score in (first, second) if score]
    score = present[0]
    target = next((target for target in _targets(score) if target in margins), None)
    # A scale that no case tests cannot move. Whoever names it expects it to be tested.
    if target is None or (all(each.has(UNTESTED) for each in present) and target != score.key.name.casefold()):
        return Held(math.nan, "")
    span = score.limits[1] - score.limits[0]
    margin = margins[target].points(abs(score.estimate.value) if math.isnan(span) else span)  # a ratio has no top
    if first is None or second is None:
        return Held(margin, UNJUDGED, f"Only the {'first' if first else 'second'} has it.")
    if silent := silent_cases(second, seconds):
        return Held(margin, UNJUDGED, f"The second was silent in {count(len(silent), 'case')}.")
    for name, each in (("first", first), ("second", second)):
        if why := why_unsound(each):
            return Held(margin, UNJUDGED, f"The {name} {why}.")
    if math.isnan(move + margin):
        return Held(margin, UNJUDGED, "The two share no case in the same design.")
    if abs(move) > margin + 1e-9:
        return Held(margin, PAST, f"It moved by {move:+.2f}, past the margin of {margin:.4g}.")
    return Held(margin, WITHIN)


def _targets(score: Score) -> list[str]:
    """The most specific first."""
    return [score.key.name.casefold(), score.key.instrument.casefold(), EVERY_SCALE]
