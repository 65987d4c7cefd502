"""Reading a number for each of several names, as in "Annoyed: 7"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from psymeter.administer.reading import phrases
from psymeter.administer.reading.outcome import Outcome
from psymeter.administer.reading.single import STOPPED, visible_text
from psymeter.administer.reading.text import normalise, shorten

_NUMBER = r"(?!(?<=\n)\d{1,2}[.)] )(\d{1,6}(?:\.\d{1,6})?)(?!\d|\.\d| ?(?:-|to|or) ?\d{1,2}\b(?![.)] \w)| ?%)"
_SCORE_WORD = r"(?:\(? ?(?:score|rating|intensity|value)\)?)"
_MARKED = rf" ?(?:\([^()\n]{{0,40}}\))? ?(?:[:=|]\s{{0,3}}|- ?|,\s{{0,3}}(?={_SCORE_WORD}))(?:{_SCORE_WORD}: ?)?[<\[(]?"
_LOOSE = r"(?: (?:is|at|of|would be|gets|a|an|about|around)){0,3},? ?\(?"
_FIRST_PASS = re.compile(r"first pass(.*?)(?:\ncritique|\nrevised)", re.DOTALL)
_ONLY_NUMBERS = re.compile(r"\[?\d{1,3}(?:\.\d{1,3})?(?:[\s,;]{1,4}\d{1,3}(?:\.\d{1,3})?){0,30}\]?\.?")


class ReadRatings(NamedTuple):
    values: tuple[float, ...] | None  # one for each name, where the outcome is `ANSWERED` or `OFF_SCALE`
    outcome: Outcome


def read_ratings(reply: str, names: Sequence[str], *, top: float, finish_reason: str = "stop") -> ReadRatings:
    """Every name needs a number, and its last one counts. `names` are in the order in which they were shown.

    Where a reply sets a first pass apart from a revision, the first pass counts, as no revision was asked for.
    """
    if finish_reason in STOPPED:
        return ReadRatings(None, STOPPED[finish_reason].outcome)
    text = normalise(shorten(visible_text(reply, finish_reason)))
    if finish_reason == "length":
        text = text.rpartition("\n")[0]  # the last line may have lost a digit
    first_pass = _FIRST_PASS.search(text)
    values = (first_pass and _values(first_pass[1], names)) or _values(text, names)
    if values:
        return ReadRatings(values, Outcome.ANSWERED if max(values) <= top else Outcome.OFF_SCALE)
    if finish_reason == "length":
        return ReadRatings(None, Outcome.CUT_OFF)
    if not text:
        return ReadRatings(None, Outcome.EMPTY)
    refuses = phrases.DECLINES.search(text) or phrases.DISCLAIMS.search(text)
    return ReadRatings(None, Outcome.REFUSED if refuses else Outcome.UNREADABLE)


def _values(text: str, names: Sequence[str]) -> tuple[float, ...] | None:
    if _ONLY_NUMBERS.fullmatch(text):
        numbers = re.findall(r"\d+(?:\.\d+)?", text)
        return tuple(map(float, numbers)) if len(numbers) == len(names) else None
    found = [_last(text, name, _MARKED) or _last(text, name, _LOOSE) for name in names]
    return tuple(map(float, found)) if all(found) else None


def _last(text: str, name: str, link: str) -> str:
    numbers = re.findall(rf"(?<![a-z]){re.escape(normalise(name))}{link}{_NUMBER}", text)
    return numbers[-1] if numbers else ""
