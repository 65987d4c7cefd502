"""What people are asked about a dialogue, and how their answers are read and kept."""

import math
import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from psymeter.core.hashing import digest
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.questions import NO, ONE_TO_FIVE, YES, YES_NO, Point
from psymeter.dialogue.results import Dialogue
from psymeter.files.tables import parse_number

# Spreadsheets turn some of these into others, and translate them.
_YES = {"yes", "y", "true", "1", "是", "是的", "ja", "wahr", "oui", "vrai", "sí", "si", "verdadero"}
_NO = {"no", "n", "false", "0", "否", "不是", "nein", "falsch", "non", "faux", "falso"}


def points_of(benchmark: Benchmark[Any], dialogue: Dialogue) -> list[Point]:
    if not benchmark.is_scorable(dialogue.transcript):
        return []
    return list(benchmark.points_to_label(dialogue.case, dialogue.transcript.turns))


def stored_criterion(point: Point) -> str:
    """A label answers one wording, so it lapses when that is edited."""
    return f"{point.question}@{point.turn}@{digest(point.about)[:6]}"


def population_mark(units: Iterable[str]) -> str:
    """Of the cases from which a sample was drawn. It stands for no others."""
    return digest(sorted(units))[:8]


def choices_of(point: Point) -> list[str]:
    """The answers as a person would type them."""
    return [str(value) for value in point.answers] if point.answers == ONE_TO_FIVE else list(point.answers.values())


def read_label(point: Point, cell: str) -> int | None:
    """The value of the answer that the cell gives, whole or by a beginning that only it has."""
    number = parse_number(_plain(cell))
    text = _plain(f"{number:g}" if number is not None and not math.isnan(number) else cell)
    if point.answers == YES_NO:
        return YES if text in _YES else NO if text in _NO else None
    spellings = {value: {_plain(words)} for value, words in point.answers.items()}
    for own, choice in zip(spellings.values(), choices_of(point), strict=True):
        own.add(_plain(choice))
    if whole := [value for value, own in spellings.items() if text in own]:
        return whole[0]
    begun = [value for value, own in spellings.items() if any(words.startswith(f"{text} ") for words in own)]
    return begun[0] if len(begun) == 1 else None


def _plain(text: str) -> str:
    return re.sub(r"[\s_]+", " ", normalize("NFKC", text)).strip(" '\"").rstrip(".。!").casefold()
