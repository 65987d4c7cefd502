"""Tables as text, with commas, semicolons, tabs, bars or spaces between the cells."""

import csv
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from psymeter.core.errors import InputError
from psymeter.files.tables.table import (
    FileTable,
    HeaderTest,
    NoHeaderError,
    NumberedRow,
    assemble,
    filled_rows,
    header_index,
    top_rows,
)
from psymeter.files.text import MEGABYTE

_SEPARATORS = ",;\t|"
_END = "\x04"  # follows the last line, and is swallowed if a quotation mark is left open
_NUMBERS_ROWS = re.compile(r"(?i).*id|#|n[or]\.?|.*number|item|row|index|case|run|subj.*|participant|respondent")

_Record = tuple[list[str], str]  # a row's cells, and its text in the file


def read_separated(path: Path, text: str, is_header: HeaderTest, expected: str) -> FileTable:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + MEGABYTE))
    separator = _separator(path, text[:MEGABYTE], is_header, expected)
    records = list(_records(f"{text}\n{_END}", separator))
    if records.pop()[0] != [_END]:
        raise InputError(f'{path}, row {len(records) + 1}: a quotation mark (") is never closed. Close or delete it.')
    for number, (cells, written) in enumerate(records, 1):
        if "\n" in written and _swallows_rows(cells, written, separator):
            raise InputError(
                f'{path}, row {number}: a cell opens with a quotation mark (") and runs on over several lines, '
                "which would swallow the rows below it. Delete that mark. If the cell is meant so, save the table as "
                ".xlsx."
            )
    rows = list(filled_rows(cells for cells, _ in records))
    header_at = header_index(rows, is_header)
    if _has_row_names(path, rows[header_at:], records):
        rows[header_at] = (rows[header_at][0], ["", *rows[header_at][1]])
    return assemble(path, rows, header_at)


def _separator(path: Path, top: str, is_header: HeaderTest, expected: str) -> str:
    def rows(separator: str) -> list[list[str]]:
        return top_rows(filled_rows(cells for cells, _ in _records(top, separator)))

    tops = {separator: rows(separator) for separator in _SEPARATORS}
    widths = {separator: len(next(filter(is_header, tops[separator]), [])) for separator in _SEPARATORS}
    if any(widths.values()):
        return max(widths, key=widths.__getitem__)
    # Spaces separate only where nothing else does, as they would split any title or statement into a likely header.
    spaced = next(filter(is_header, rows(" ")), [])
    if spaced and set(_SEPARATORS).isdisjoint("".join(spaced)):
        return " "
    raise NoHeaderError(path, expected, max(tops.values(), key=lambda found: max(map(len, found), default=0)))


def _records(text: str, separator: str) -> Iterator[_Record]:
    lines = text.split("\n")
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    trim = cache(str.strip)  # equal cells become one string, which saves most of a large sheet's memory and time
    start = 0
    for cells in reader:
        yield list(map(trim, cells)), "\n".join(lines[start : reader.line_num])
        start = reader.line_num


def _swallows_rows(cells: list[str], written: str, separator: str) -> bool:
    """Whether a cell of several lines was opened by a stray quotation mark, and not by a program that quotes cells."""
    mark = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]++|"")*+" *|(?!")[^{mark}\n]*+)'
    if separator != " " and not re.fullmatch(rf"{cell}(?:{mark}{cell})*+", written):
        return True
    # A second stray mark may happen to close the first. Each line is then a whole row; prose has ", " instead.
    widths = {len(re.findall(rf"{mark}(?! )", line)) + 1 for line in written.split("\n") if line.strip()}
    return len(cells) > 2 and widths == {len(cells)}


def _has_row_names(path: Path, rows: list[NumberedRow], records: list[_Record]) -> bool:
    """R's write.table() starts each row with its name, and gives that column no place in the header."""
    (header_row, header), *body = rows
    if not body or any(len(cells) != len(header) + 1 for _, cells in body):
        return False
    names = [cells[0] for _, cells in body]
    if len(set(names)) < len(names):
        return False
    header_line, first_line = records[header_row - 1][1], records[body[0][0] - 1][1]
    if header_line.startswith('"') and first_line.startswith('"') and first_line[-1] not in _SEPARATORS + " ":
        return True
    # Without R's quotation marks, the spare cell may as well be the last: a closing separator, or a nameless column.
    is_counted = all(map(str.isdecimal, names)) and names == sorted(names, key=lambda name: (len(name), name))
    if any(cells[-1] for _, cells in body) or (is_counted and not _NUMBERS_ROWS.fullmatch(header[0])):
        raise InputError(
            f"{path}: every row has {len(header) + 1} cells, and the header has {len(header)}. If the first cell is "
            "the row's name, as R writes it, add a name at the start of the header. If not, add one at its end."
        )
    return False
