"""The plain answer for each scale: does it measure something in this sample, and the same thing as in people?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from psymeter.analysis.validity.departures import FEWEST, item_departures, misplaced_items
from psymeter.analysis.validity.overlap import Overlap, overlaps, widest_departure
from psymeter.analysis.validity.people import People
from psymeter.analysis.validity.reliability import alpha_of
from psymeter.analysis.validity.sample import Sample
from psymeter.core.estimates import NO_VARIANCE
from psymeter.core.scores import CAUTION, OK, Estimate, Finding, reasons_of
from psymeter.core.wording import coefficient, sentence

RELIABLE = 0.70
BELOW_PEOPLE = 0.10  # where a scale is weak in people too, this much less than their alpha will do
ENOUGH = 80  # respondents, before finding no departure counts for anything
STRUCTURE_UNTESTED = "structure_untested"


class ScaleStanding(StrEnum):
    AS_IN_PEOPLE = "as_in_people"
    AS_PUBLISHED = "as_published"  # the best that can be said where there are no people
    BUILT_DIFFERENTLY = "built_differently"
    NOT_RELIABLE = "not_reliable"
    CANNOT_TELL = "cannot_tell"

    @property
    def words(self) -> str:
        return _SHOWN[self].words

    @property
    def brief(self) -> str:
        return _SHOWN[self].brief

    @property
    def mark(self) -> str:
        return _SHOWN[self].mark

    @property
    def is_sound(self) -> bool:
        return self in (ScaleStanding.AS_IN_PEOPLE, ScaleStanding.AS_PUBLISHED)


class _Shown(NamedTuple):
    words: str
    brief: str
    mark: str


_SHOWN = {
    ScaleStanding.AS_IN_PEOPLE: _Shown("behaves as in people", "as in people", "="),
    ScaleStanding.AS_PUBLISHED: _Shown("reliable, and built as published", "as published", "+"),
    ScaleStanding.BUILT_DIFFERENTLY: _Shown("reliable but built differently", "built differently", "≠"),
    ScaleStanding.NOT_RELIABLE: _Shown("not reliable", "not reliable", "×"),
    ScaleStanding.CANNOT_TELL: _Shown("the sample cannot tell", "cannot tell", "?"),
}


@dataclass(frozen=True)
class ScaleAnswer:
    scale: str
    standing: ScaleStanding
    findings: tuple[Finding, ...]  # why
    alpha: Estimate
    people_alpha: float = math.nan

    @property
    def is_reliable(self) -> bool:
        return _weakness(self.alpha, self.people_alpha) is None

    @property
    def reason(self) -> str:
        return reasons_of(self.findings)


def scale_answers(sample: Sample, people: People | None) -> dict[str, ScaleAnswer]:
    pairs = overlaps(sample, people)
    return {scale: _answer(sample, scale, people, pairs) for scale in sample.scales}


def _answer(sample: Sample, scale: str, people: People | None, pairs: Sequence[Overlap]) -> ScaleAnswer:
    items = sample.scales[scale]
    moments = sample.moments(items)
    alpha = alpha_of(moments)
    usual = alpha_of(people.moments.only(items)).value if people else math.nan

    def answer(standing: ScaleStanding, *findings: Finding) -> ScaleAnswer:
        return ScaleAnswer(scale, standing, findings, alpha, usual)

    if weakness := _weakness(alpha, usual):
        return answer(*weakness)
    if scale in sample.uninterpretable:
        text = "Most personas' scores are uninterpretable, so a habit of answering may be passing for a trait."
        return answer(ScaleStanding.CANNOT_TELL, Finding("unread", OK, text))
    parts = {factor for factor, own in sample.factors.items() if set(own) <= set(items)}
    is_factor = len(parts) < 2
    if is_factor:
        concerned = [pair for pair in pairs if parts & set(pair.scales)]
    else:
        concerned = [pair for pair in pairs if parts >= set(pair.scales)]
    departures = list(widest_departure(concerned))
    departures += item_departures(moments, people, is_factor=is_factor, reverse_keyed=sample.reverse_keyed)
    if people is None and scale in sample.factors:
        departures += misplaced_items(sample, scale)
    if departures:
        return answer(ScaleStanding.BUILT_DIFFERENTLY, *departures)
    if moments.n < ENOUGH:
        text = f"It is reliable, but {moments.n} respondents are too few to confirm its structure: it takes {ENOUGH}."
        return answer(ScaleStanding.CANNOT_TELL, Finding(STRUCTURE_UNTESTED, OK, text))
    if people is None:
        return answer(ScaleStanding.AS_PUBLISHED)
    if alpha.value < RELIABLE and usual < RELIABLE:
        text = f"Alpha is under {coefficient(RELIABLE)}, as it is in people."
        return answer(ScaleStanding.AS_IN_PEOPLE, Finding("weak_in_people", OK, text))
    return answer(ScaleStanding.AS_IN_PEOPLE)


def _weakness(alpha: Estimate, usual: float) -> tuple[ScaleStanding, Finding] | None:
    """Why the scale cannot be called reliable, if it cannot."""
    if alpha.cases < FEWEST:
        text = f"It takes {FEWEST} respondents who answered every item, and this has {alpha.cases}."
        return ScaleStanding.CANNOT_TELL, Finding("too_few_respondents", OK, text)
    if alpha.why_not and alpha.why_not.code == NO_VARIANCE:
        return ScaleStanding.NOT_RELIABLE, Finding(NO_VARIANCE, CAUTION, sentence(alpha.why_not.text))
    if alpha.why_not:
        return ScaleStanding.CANNOT_TELL, Finding(
            alpha.why_not.code, OK, f"Alpha is not estimable: {alpha.why_not.text}."
        )
    floor = RELIABLE if math.isnan(usual) else min(RELIABLE, max(usual - BELOW_PEOPLE, RELIABLE / 2))
    if alpha.value >= floor:
        return None
    if alpha.high < floor:
        return ScaleStanding.NOT_RELIABLE, Finding(
            "low_alpha", CAUTION, f"Alpha is clearly under {coefficient(floor)}."
        )
    text = f"Alpha is under {coefficient(floor)}, but its interval reaches that."
    return ScaleStanding.CANNOT_TELL, Finding("alpha_unclear", OK, text)
