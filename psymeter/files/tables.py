"""The one place that reads tables: CSV, TSV, Excel and SPSS files, as people really save them."""

import csv
import logging
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path

from psymeter import files
from psymeter.core.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_ENCODING = "utf-8"
MAX_TABLE_BYTES = 300 * files.MEGABYTE
MAX_UNPACKED_BYTES = 1000 * files.MEGABYTE
MAX_CELLS = 50_000_000
HEADER_SEARCH_ROWS = 50

EXCEL_SUFFIXES = (".xlsx", ".xlsm")
SPSS_SUFFIXES = (".sav", ".zsav")
UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".dta", ".sas7bdat", ".rds", ".rdata", ".parquet", ".zip")
# How R, SPSS, Excel, databases and people write "no value".
MISSING_WORDS = frozenset({"", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#null!"})

_SEPARATORS = ",;\t|"
_END = "\x04"  # follows the last line, and is swallowed if a quotation mark is left open
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

HeaderTest = Callable[[list[str]], bool]
_Rows = Iterator[tuple[int, list[str]]]


class NoHeaderError(InputError):
    """No row is the header that the caller looks for. `first_rows` lets the caller say more about why."""

    def __init__(self, path: Path, expected: str, first_rows: list[list[str]]) -> None:
        super().__init__(f"{path} has no header row with {expected}." if first_rows else f"{path} is empty.")
        self.first_rows = first_rows


@dataclass(frozen=True)
class Table:
    """Trimmed text cells. Each row is as long as the header, and none is empty."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    row_numbers: list[int]  # of `rows`, as a spreadsheet shows them
    header_row: int = 0
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)  # SPSS: by column, the label of each code

    def column(self, position: int) -> list[str]:
        return [row[position] for row in self.rows]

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
        """A column's values: NaN where one is missing, and None where the cell is other text. Reads decimal commas."""
        cells = self.column(position)
        for row, cell in enumerate(cells):
            if _MAY_BE_THOUSANDS.fullmatch(cell) and not self._has_decimal_commas:
                raise InputError(
                    f"{self.place(row, position)}: the comma in '{cell}' may mark decimals or thousands. "
                    "Save the numbers with a decimal point and no thousands separator."
                )
        return [parse_number(cell) for cell in cells]

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = chain.from_iterable(self.rows)
        return any("," in cell and _NUMBER.fullmatch(cell) and not _MAY_BE_THOUSANDS.fullmatch(cell) for cell in cells)


def parse_number(cell: str) -> float | None:
    """NaN for a missing value, and None for other text. A comma is taken as a decimal comma."""
    if cell.casefold() in MISSING_WORDS:
        return math.nan
    cell = cell.replace("−", "-")
    value = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.inf
    return value if math.isfinite(value) else None


def read_table(
    path: Path,
    *,
    is_header: HeaderTest,
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
    expected: str = "the columns needed",
) -> Table:
    """The table below the first row that passes `is_header`. `expected` describes that row, for when there is none."""
    files.check_file(path, limit=MAX_TABLE_BYTES)
    suffix = path.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"{path}: psymeter does not read {suffix} files. Save the table as .xlsx or CSV.")
    if suffix in EXCEL_SUFFIXES:
        return _read_excel(path, is_header, expected, sheet)
    if sheet is not None:
        raise InputError(f"{path} is not an Excel file, so it has no sheet '{sheet}'. Leave out --sheet.")
    if suffix in SPSS_SUFFIXES:
        return _read_spss(path, is_header, expected)
    return _read_separated(path, decode(path, encoding=encoding, limit=MAX_TABLE_BYTES), is_header, expected)


def decode(path: Path, *, encoding: str = DEFAULT_ENCODING, limit: int = files.MAX_TEXT_BYTES) -> str:
    """A text file's content, for the commands that have an --encoding flag."""
    try:
        return files.read_text(path, encoding=encoding, limit=limit).removeprefix("\ufeff")
    except InputError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        raise InputError(
            f"{path} is not {encoding.upper()} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252, --encoding utf-16 or --encoding gb18030."
        ) from error


def check_archive(path: Path) -> None:
    """Word and Excel files are zip archives, whose size on disk says little."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // files.MEGABYTE} MB.")


def _read_separated(path: Path, text: str, is_header: HeaderTest, expected: str) -> Table:
    csv.field_size_limit(MAX_TABLE_BYTES)
    top = text[: files.MEGABYTE]
    tops = {separator: _top(_split(top, separator)) for separator in _SEPARATORS + " "}
    headers = {separator: next(filter(is_header, rows), []) for separator, rows in tops.items()}
    # Spaces separate only where nothing else does, as they would split any title into a likely header.
    separator = max(_SEPARATORS, key=lambda candidate: len(headers[candidate]))
    separator = separator if headers[separator] else " "
    if not headers[separator]:
        widest = max(_SEPARATORS, key=lambda candidate: max(map(len, tops[candidate]), default=0))
        raise NoHeaderError(path, expected, tops[widest])
    rows = list(_split(f"{text}\n{_END}", separator))
    number, last = rows.pop()
    if last != [_END]:
        raise InputError(f'{path}, row {number}: a quotation mark (") is never closed. Close or delete it.')
    return _assemble(path, iter(rows), is_header)


def _split(text: str, separator: str) -> _Rows:
    reader = csv.reader((line + "\n" for line in text.split("\n")), delimiter=separator, skipinitialspace=True)
    trim = cache(str.strip)  # equal cells become one string, which saves most of a large sheet's memory and time
    return _filled(list(map(trim, cells)) for cells in reader)


def _read_excel(path: Path, is_header: HeaderTest, expected: str, sheet: str | None) -> Table:
    tabs = _excel_tabs(path, sheet)
    tops = {name: _top(iter(rows)) for name, rows in tabs.items()}
    fitting = [name for name, rows in tops.items() if any(map(is_header, rows))]
    if not fitting:
        raise NoHeaderError(path, expected, list(chain.from_iterable(tops.values())))
    if len(fitting) > 1:
        raise InputError(f"{path} has such a table on several sheets: {', '.join(fitting)}. Choose one with --sheet.")
    rows = tabs[fitting[0]]
    width = max(len(cells) for _, cells in rows)
    return _assemble(path, ((number, cells + [""] * (width - len(cells))) for number, cells in rows), is_header)


def _excel_tabs(path: Path, sheet: str | None) -> dict[str, list[tuple[int, list[str]]]]:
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
            return {tab.title: list(_filled(list(map(_text, row)) for row in tab.values)) for tab in tabs}
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways, in the zip, XML and Excel readers
        raise InputError(
            f"{path} cannot be read as an Excel file ({error}). Save it again, with no password."
        ) from error


def _read_spss(path: Path, is_header: HeaderTest, expected: str) -> Table:
    import pyreadstat

    try:
        # Codes that the file declares as missing arrive empty.
        data, meta = pyreadstat.read_sav(str(path), output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as an SPSS file ({error}). Save it again, or as CSV.") from error
    header = list(data)
    if not is_header(header):
        raise NoHeaderError(path, expected, [header])
    columns = [list(map(_text, values)) for values in data.values()]
    rows = list(_filled(map(list, zip(*columns, strict=True))))
    labels = {
        header.index(name): {_text(code): label.strip() for code, label in codes.items()}
        for name, codes in meta.variable_value_labels.items()
    }
    return Table(path, header, [cells for _, cells in rows], [number for number, _ in rows], value_labels=labels)


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _filled(rows: Iterable[list[str]]) -> _Rows:
    return ((number, cells) for number, cells in enumerate(rows, 1) if any(cells))


def _top(rows: _Rows) -> list[list[str]]:
    return [cells for _, cells in islice(rows, HEADER_SEARCH_ROWS)]


def _assemble(path: Path, rows: _Rows, is_header: HeaderTest) -> Table:
    header_row, header = next((number, cells) for number, cells in rows if is_header(cells))
    width = len(header)
    is_numbered = all(parse_number(name) is not None for name in header)  # so a row of data may equal it
    body, numbers, short = [], [], []
    for number, cells in rows:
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
            numbers.append(number)
        if len(body) * width > MAX_CELLS:
            raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells. Split it.")
    if short:
        log.warning(f"{path}, row {short[0]} has fewer cells than the header. Its last columns are taken as empty.")
    return Table(path, header, body, numbers, header_row)
