"""Tables in Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from psymeter.core.errors import InputError
from psymeter.files.tables.table import (
    FileTable,
    HeaderTest,
    NoHeaderError,
    NumberedRow,
    assemble,
    cell_text,
    check_size,
    header_index,
    top_rows,
)
from psymeter.files.text import MEGABYTE

MAX_UNPACKED_BYTES = 1000 * MEGABYTE


def read_excel(path: Path, is_header: HeaderTest, expected: str, sheet: str | None) -> FileTable:
    tabs = _tabs(path, sheet)
    tops = {name: top_rows(rows) for name, rows in tabs.items()}
    fitting = [name for name, rows in tops.items() if any(map(is_header, rows))]
    if not fitting:
        raise NoHeaderError(path, expected, list(chain.from_iterable(tops.values())))
    if len(fitting) > 1:
        raise InputError(f"{path} has such a table on several sheets: {', '.join(fitting)}. Choose one with --sheet.")
    rows = tabs[fitting[0]]
    return replace(assemble(path, rows, header_index(rows, is_header)), is_typed=True)


def check_archive(path: Path) -> None:
    """Word and Excel files are zip archives, whose size on disk says little."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB.")


def _tabs(path: Path, sheet: str | None) -> dict[str, list[NumberedRow]]:
    import openpyxl

    try:
        check_archive(path)
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            tabs = [tab for tab in book.worksheets if sheet is None or tab.title.casefold() == sheet.casefold()]
            if not tabs:
                raise InputError(f"{path} has no sheet '{sheet}'. Its sheets are: {', '.join(book.sheetnames)}.")
            for tab in tabs:
                tab.reset_dimensions()  # some programs record a wrong size, which would cut rows off
            return {tab.title: _rows(path, tab.values) for tab in tabs}
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways, in the zip, XML and Excel readers
        raise InputError(
            f"{path} cannot be read as an Excel file ({error}). Save it again, with no password."
        ) from error


def _rows(path: Path, values: Iterable[Iterable[object]]) -> list[NumberedRow]:
    """Filled rows of one width. Columns keep their places, but for the empty thousands before a far, stray cell."""
    sparse = {}
    for number, row in enumerate(values, 1):
        if cells := {at: text for at, value in enumerate(row) if value is not None and (text := cell_text(value))}:
            sparse[number] = cells
    used = set(chain.from_iterable(sparse.values()))
    kept = sorted(used.union(range(min(max(used, default=0), 2 * len(used) + 10))))
    check_size(path, len(sparse) * len(kept))
    return [(number, [cells.get(at, "") for at in kept]) for number, cells in sparse.items()]
