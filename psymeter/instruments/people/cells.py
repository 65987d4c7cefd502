"""What one cell of an answer sheet says: a number, an option's words, both, or nothing."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase

from psymeter.files.tables import parse_number
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument

_NUMBER_FIRST = re.compile(r"[(\[]?(?P<number>[+−-]?\d+)[)\]]?[\s.:=、–—-]*(?P<words>[^\d,].*)")
_NUMBER_LAST = re.compile(r"(?P<words>\D+?)[\s:=]*(?:[–—-]\s+)?[(\[]?(?P<number>[+−-]?\d+)[)\]]?")
_LETTER_FIRST = re.compile(r"\(?(?P<letter>[A-Za-z])(?:\s*[).:=–-]\s*|\s+\()(?P<words>.+)")
_ANSWER_CODE = re.compile(r"(?:AO?|L)0*(\d{1,2})")  # LimeSurvey's A1, AO01 and L001
_NO_ANSWER = re.compile(r"(?i)\b(know|n/?a|applicable|prefer|refused?|declined?|missing|skip(ped)?|answer|or so)\b")


@dataclass(frozen=True)
class SheetCell:
    number: float | None = None
    option: int | None = None  # from 0, where the cell's words name one
    is_missing: bool = False
    label: str = ""  # words that psymeter does not know, beside the number or letter that was read


class CellReader:
    """Knows the option words of every form of one instrument, and the user's codes for a missing answer."""

    def __init__(self, key: Instrument, *, missing: Sequence[str] = (), words: Sequence[str] = ()) -> None:
        self._key = key
        self._missing = {plain_words(code) if (number := parse_number(code)) is None else number for code in missing}
        self._given = {plain_words(word): option for option, word in enumerate(words)}
        self._known = {plain_words(alias): number - 1 for alias, number in key.option_aliases.items()}
        if key.has_right_answers or key.has_forced_choice:
            self._known |= {letter: option for option, letter in enumerate(ascii_lowercase[: key.width])}
        for labels in (*(form.options or () for form in bank.available_forms(key).values()), key.options):
            self._known |= {plain_words(label): option for option, label in enumerate(labels)}
        self._of_any_item = {plain_words(own): at for item in key.items for at, own in enumerate(item.options or ())}

    def read(self, text: str, item: int | None = None) -> SheetCell:
        number = parse_number(text)
        if number is not None:
            if math.isnan(number) or number in self._missing:
                return SheetCell(is_missing=True)
            return SheetCell(
                round(number) if item is not None and self._key.range_of(item) else number
            )  # a slider's decimals
        if plain_words(text) in self._missing:
            return SheetCell(is_missing=True)
        if (option := self.option(text, item)) is not None:
            return SheetCell(option=option)
        if found := _NUMBER_FIRST.fullmatch(text) or _NUMBER_LAST.fullmatch(text):
            number, option = parse_number(found["number"]), self.option(found["words"], item)
            if number in self._missing or plain_words(found["words"]) in self._missing:
                return SheetCell(is_missing=True)
            if option is not None:
                return SheetCell(number, option)
            if code := _ANSWER_CODE.fullmatch(text):
                return SheetCell(float(code[1]))
            return self._labelled(SheetCell(number), found["words"])
        if found := _LETTER_FIRST.fullmatch(text):
            if (option := self.option(found["words"], item)) is not None:
                return SheetCell(option=option)
            if (option := self.option(found["letter"], item)) is not None:
                return self._labelled(SheetCell(option=option), found["words"])
        return SheetCell()

    def _labelled(self, cell: SheetCell, words: str) -> SheetCell:
        """ "3 - Don't know" is no 3, and where the user has listed the sheet's words no others pass."""
        return SheetCell() if self._given or _NO_ANSWER.search(words) else replace(cell, label=words.strip(" ()[]"))

    def option(self, words: str, item: int | None = None) -> int | None:
        plain = plain_words(words)
        if self._given:
            return self._given.get(plain)
        own = [plain_words(label) for label in (self._key.items[item].options or () if item is not None else ())]
        if plain in own:
            return own.index(plain)
        known = self._known.get(plain)
        if item is None:
            return known if known is not None else self._of_any_item.get(plain)
        # The instrument's words name nothing in an item that has another number of options, but its letters do.
        size = len(self._key.options_of(item))
        fits = size == len(self._key.options) or (len(plain) == 1 and known is not None and known < size)
        return known if fits else None

    def is_answer(self, text: str) -> bool:
        """Beyond doubt: "1. I worry" may be a number with its label, or a question."""
        cell = self.read(text)
        return cell != SheetCell() and not cell.label


def own_numbers(key: Instrument, item: int) -> tuple[float, ...]:
    """Where the answers are numbers themselves, and no code: a range, or a question whose options are all numbers."""
    if span := key.range_of(item):
        return tuple(span.numbers)
    numbers = [parse_number(option) for option in key.options_of(item)] if key.items[item].answer else []
    return () if None in numbers else tuple(number for number in numbers if number is not None)


def plain_words(words: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", words).casefold()) or words.strip()
