"""A table of text cells, and how rows from any kind of file become one."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Self

from psymeter.core.errors import InputError
from psymeter.files.tables import numbers

log = logging.getLogger(__name__)

MAX_CELLS = 50_000_000
HEADER_SEARCH_ROWS = 50

HeaderTest = Callable[[list[str]], bool]
NumberedRow = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells


class NoHeaderError(InputError):
    """No row is the header that the caller looks for. `first_rows` lets the caller say more about why."""

    def __init__(self, path: Path, expected: str, first_rows: list[list[str]]) -> None:
        super().__init__(f"{path} has no header row with {expected}." if first_rows else f"{path} is empty.")
        self.first_rows = first_rows


@dataclass(frozen=True)
class FileTable:
    """Trimmed text cells. Each row is as long as the header, and none is empty."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    row_numbers: list[int]  # of `rows`, as a spreadsheet shows them
    header_row: int = 0
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)  # SPSS: by column, the label of each code
    column_labels: dict[int, str] = field(default_factory=dict)  # SPSS: each variable's label
    above_header: list[str] = field(default_factory=list)  # the filled row before the header, if there is one
    is_typed: bool = False  # the source held numbers as numbers, so a point in one is a decimal point

    def column(self, position: int) -> list[str]:
        return [row[position] for row in self.rows]

    def select(self, rows: Sequence[int]) -> Self:
        """The table with only these rows, by their indexes into `rows`."""
        return replace(self, rows=[self.rows[i] for i in rows], row_numbers=[self.row_numbers[i] for i in rows])

    def find(self, *names: str) -> int | None:
        """The position of the column with the first of these names that is present, in any letter case."""
        for name in names:
            found = [position for position, own in enumerate(self.header) if own.casefold() == name.strip().casefold()]
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} columns named '{name}'. Rename or delete all but one.")
            if found:
                return found[0]
        return None

    def place(self, row: int, position: int) -> str:
        """A cell's address for a message, from its indexes into `rows` and `header`."""
        return f"{self.path}, row {self.row_numbers[row]}, column '{self.header[position] or position + 1}'"

    def numbers(self, position: int) -> list[float | None]:
        """A column's values: NaN where one is missing, and None where the cell is other text.

        Decimal commas and thousands separators are read. A cell such as 1.200 stops, unless other cells settle it.
        """
        cells = self.column(position)
        mark = self._decimal_mark(cells, position)
        return [numbers.parse_grouped(cell, mark) for cell in cells]

    def _decimal_mark(self, cells: list[str], position: int) -> str:
        ambiguous = [row for row, cell in enumerate(cells) if numbers.is_ambiguous(cell)]
        # A stored number comes with a point and no closing zero; anything else was typed in as text.
        if all(self.is_typed and "." in cells[row] and cells[row][-1] != "0" for row in ambiguous):
            return numbers.POINT
        own = numbers.decimal_marks(cells)
        if own:
            mark = own.pop() if len(own) == 1 else None
        else:
            mark = numbers.likely_decimal_mark(set(cells), self._decimal_marks)
        if mark is None:
            cell = cells[ambiguous[0]]
            raise InputError(
                f"{self.place(ambiguous[0], position)}: the '{cell[-4]}' in '{cell}' may mark decimals or thousands. "
                f"Save the column with no thousands separator, or with another number of decimals, as in {cell}0."
            )
        return mark

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return numbers.decimal_marks(chain.from_iterable(self.rows))


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value).strip()


def filled_rows(rows: Iterable[list[str]]) -> Iterator[NumberedRow]:
    return ((number, cells) for number, cells in enumerate(rows, 1) if any(cells))


def top_rows(rows: Iterable[NumberedRow]) -> list[list[str]]:
    return [cells for _, cells in islice(rows, HEADER_SEARCH_ROWS)]


def header_index(rows: Sequence[NumberedRow], is_header: HeaderTest) -> int:
    return next(index for index, (_, cells) in enumerate(rows) if is_header(cells))


def assemble(path: Path, rows: Sequence[NumberedRow], header_at: int) -> FileTable:
    header_row, header = rows[header_at]
    width = len(header)
    check_size(path, (len(rows) - header_at - 1) * width)
    is_numbered = all(numbers.parse_number(name) is not None for name in header)  # so a row of data may equal it
    body, row_numbers, short = [], [], []
    for number, cells in rows[header_at + 1 :]:
        if any(cells[width:]):
            raise InputError(
                f"{path}, row {number} has {len(cells)} cells, and the header has {width}. "
                "Give every column a name, and put quotation marks round a cell that holds the separator."
            )
        if len(cells) != width:
            short += [number] if width / 2 < len(cells) < width and header[len(cells)] else []
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header or is_numbered:  # joined files repeat the header
            body.append(cells)
            row_numbers.append(number)
    if short:
        log.warning(f"{path}, row {short[0]} has fewer cells than the header. Its last columns are taken as empty.")
    return FileTable(
        path, header, body, row_numbers, header_row, above_header=rows[header_at - 1][1] if header_at else []
    )


def check_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells. Split it.")
