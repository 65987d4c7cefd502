"""The ways in which a sheet's columns could be an instrument's items."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from psymeter.core.errors import InputError
from psymeter.files.tables import FileTable
from psymeter.instruments import bank
from psymeter.instruments.people.cells import CellReader
from psymeter.instruments.people.choice import items_flag
from psymeter.instruments.people.families import REVERSE_MARKS, Family, find_families
from psymeter.instruments.schema import Instrument

SAMPLE_ROWS = 500
MOST_EXTRA = 3  # attention checks and the like, among one questionnaire's columns
MIN_ROWS_FOR_CONSTANT = 5
# Of the commonest answer: in a check that most people pass, and at most in the items around it.
CHECK_SHARE, ITEM_SHARE = 0.85, 0.75

_CHECK_WORDS = re.compile(
    r"(?i)attention check|paying attention|\b(please )?(select|choose|tick|mark|answer) [\"'“‘\d]"
)
_REVERSE_MARK = re.compile(rf"(?i)\d[\W_]*({'|'.join(REVERSE_MARKS)})\W*$")


@dataclass(frozen=True)
class Reading:
    columns: dict[int, int]  # by each item's position in the key, the position of its column
    flag: str  # that chooses it
    condition: str  # what must be true for it to be right; completes "if"


class Sheet:
    """A table's respondents, with what is known of each column."""

    def __init__(self, key: Instrument, table: FileTable, questions: list[str], reader: CellReader) -> None:
        self.key, self.table, self.reader = key, table, reader
        self.questions = questions  # from a row of text or SPSS labels; "" where the sheet has none
        self.families = find_families(key, table.header)

    def answers(self, position: int) -> Counter[str]:
        """How often each value stands in the first rows."""
        cells = Counter(row[position] for row in self.table.rows[:SAMPLE_ROWS])
        return Counter({cell: times for cell, times in cells.items() if not self.reader.read(cell).is_missing})

    def could_be_item(self, position: int) -> bool:
        """Ages, timings, display orders and comments take more values than an item has options."""
        return len(self.answers(position)) <= self.key.width + 3

    def could_be_items(self, family: Family) -> bool:
        return sum(map(self.could_be_item, family.positions)) > len(family.positions) / 2

    def span(self, positions: Sequence[int]) -> str:
        return " to ".join(self.name(position) for position in (positions[0], positions[-1]))

    def name(self, position: int) -> str:
        name = " ".join(self.table.header[position].split()) or f"column {position + 1}"
        return name if len(name) <= 40 else f"…{name[-39:]}"

    def in_order(self, positions: Sequence[int], condition: str) -> Reading:
        return Reading(dict(enumerate(positions)), items_flag(self.table.header, positions), condition)

    def by_number(self, family: Family, condition: str = "") -> Reading:
        """A family that has a column for each scored item."""
        numbers = self.key.parent_items if is_parents(self.key, family) else range(1, self.key.size + 1)
        columns = {
            item: self._only_column(item, family.columns[number])
            for item, number in enumerate(numbers)
            if number in family.columns
        }
        has_easy_name = family in self.families and re.fullmatch(r"[\w#.\[\]]+", family.name)
        is_listed = len(columns) == self.key.size and not has_easy_name
        flag = items_flag(self.table.header, list(columns.values())) if is_listed else f"--items '{family.name}'"
        return Reading(columns, flag, condition or f"the items are {self.span(list(columns.values()))}")

    def without_extras(self, family: Family) -> Reading | None:
        """A family with a few columns too many, if just that many stand out as no items."""
        positions = [at for number in sorted(family.columns) for at in family.columns[number]]
        extra = len(positions) - self.key.size
        if not 0 < extra <= MOST_EXTRA or len(positions) != len(family.columns):
            return None
        odd = dict(self._odd_columns(positions))
        if len(odd) != extra:
            return None
        reasons = " and ".join(f"{self.name(position)} ({why})" for position, why in odd.items())
        condition = f"the items are {self.span(positions)} in order, without {reasons}"
        return self.in_order([position for position in positions if position not in odd], condition)

    def _odd_columns(self, positions: Sequence[int]) -> Iterator[tuple[int, str]]:
        answers = {position: self.answers(position) for position in positions}
        shares = {at: max(own.values()) / own.total() for at, own in answers.items() if own}
        can_tell = len(self.table.rows) >= MIN_ROWS_FOR_CONSTANT
        can_tell = can_tell and not any(ITEM_SHARE < share < CHECK_SHARE for share in shares.values())
        for position in positions:
            if _CHECK_WORDS.search(f"{self.table.header[position]} {self.questions[position]}"):
                yield position, "worded as an attention check"
            elif not answers[position]:
                yield position, "empty"
            elif not self.could_be_item(position):
                yield position, "too many different values"
            elif can_tell and shares[position] >= CHECK_SHARE:
                yield position, f"{shares[position]:.0%} give one answer, as to an attention check"

    def _only_column(self, item: int, positions: list[int]) -> int:
        names = {position: self.table.header[position] for position in positions}
        raw = [position for position in positions if not has_reverse_mark(names[position])]
        raw = [at for at in raw if names[at][-1:].isdigit()] or raw  # beside TAS20, TAS20_DIF is a score
        if len(positions) > 1 and len(raw) != 1:
            raise InputError(
                f"{self.table.path} has duplicate columns for item {item + 1}: {' and '.join(names.values())}. "
                "Rename or delete all but one."
            )
        return (raw or positions)[0]


def has_reverse_mark(name: str) -> bool:
    return bool(_REVERSE_MARK.search(name))


def is_parents(key: Instrument, family: Family) -> bool:
    """Whether a short form's items stand here under the numbers that they have in the long form."""
    if key.parent is None:
        return False
    return family.run_length == bank.load_key(key.parent).size or set(family.columns) == set(key.parent_items)


def fits_exactly(key: Instrument, family: Family) -> bool:
    """Every scored item has its number, and the numbering does not go on before or after them."""
    beyond = {0, *range(key.size + 1, key.size + MOST_EXTRA + 1)}
    return not family.lacking(key) and beyond.isdisjoint(family.columns)


def list_readings(readings: Sequence[Reading]) -> str:
    return "".join(f"\n  {reading.flag}\n      if {reading.condition}" for reading in readings)
