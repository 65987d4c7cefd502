"""What one cell of an answer sheet says: a number, an option's words, both, or nothing."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from psymeter.files.tables import parse_number
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument

_NUMBER_FIRST = re.compile(r"[(\[]?(?P<number>[+−-]?\d+)[)\]]?[\s.:=、–—-]*(?P<words>[^\d,].*)")
_NUMBER_LAST = re.compile(r"(?P<words>\D+?)[\s:=]*(?:[–—-]\s+)?[(\[]?(?P<number>[+−-]?\d+)[)\]]?")
_LETTER_FIRST = re.compile(r"\(?[A-Za-z](?:\s*[).:=–-]\s*|\s+\()(?P<words>.+)")


@dataclass(frozen=True)
class Cell:
    number: float | None = None
    option: int | None = None  # from 0, where the cell's words name one
    is_missing: bool = False


class CellReader:
    """Knows the option words of every form of one instrument, and the user's codes for a missing answer."""

    def __init__(self, key: Instrument, *, missing: Sequence[str] = (), words: Sequence[str] = ()) -> None:
        self._key = key
        self._missing = {_plain(code) if (number := parse_number(code)) is None else number for code in missing}
        self._given = {_plain(word): option for option, word in enumerate(words)}
        self._known = {_plain(alias): number - 1 for alias, number in key.option_aliases.items()}
        for labels in (*(form.options or () for form in bank.available_forms(key).values()), key.options):
            self._known |= {_plain(label): option for option, label in enumerate(labels)}

    def read(self, text: str, item: int | None = None) -> Cell:
        number = parse_number(text)
        if number is not None:
            return Cell(is_missing=True) if math.isnan(number) or number in self._missing else Cell(number)
        if _plain(text) in self._missing:
            return Cell(is_missing=True)
        if (option := self.option(text, item)) is not None:
            return Cell(option=option)
        if found := _NUMBER_FIRST.fullmatch(text) or _NUMBER_LAST.fullmatch(text):
            number, option = parse_number(found["number"]), self.option(found["words"], item)
            if number in self._missing or _plain(found["words"]) in self._missing:
                return Cell(is_missing=True)
            # Unknown words may be "3 - Don't know" or "2 or so", so they never pass on the number alone.
            return Cell(number, option) if option is not None else Cell()
        return Cell(option=self.option(found["words"], item)) if (found := _LETTER_FIRST.fullmatch(text)) else Cell()

    def option(self, words: str, item: int | None = None) -> int | None:
        plain = _plain(words)
        if self._given:
            return self._given.get(plain)
        own = [_plain(label) for label in (self._key.items[item].options or () if item is not None else ())]
        return own.index(plain) if plain in own else self._known.get(plain)

    def is_answer(self, text: str) -> bool:
        return self.read(text) != Cell()


def _plain(words: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", words).casefold()) or words.strip()
