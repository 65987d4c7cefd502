"""Choosing a table's reader by the kind of file."""

from pathlib import Path

from psymeter.core.errors import InputError
from psymeter.files.tables.excel import read_excel
from psymeter.files.tables.separated import read_separated
from psymeter.files.tables.spss import read_spss
from psymeter.files.tables.table import FileTable, HeaderTest
from psymeter.files.text import MAX_TEXT_BYTES, MEGABYTE, check_file, read_text

DEFAULT_ENCODING = "utf-8"
MAX_TABLE_BYTES = 300 * MEGABYTE

EXCEL_SUFFIXES = (".xlsx", ".xlsm")
SPSS_SUFFIXES = (".sav", ".zsav")
UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".dta", ".sas7bdat", ".rds", ".rdata", ".parquet", ".zip")


def read_table(
    path: Path,
    *,
    is_header: HeaderTest,
    encoding: str = DEFAULT_ENCODING,
    sheet: str | None = None,
    expected: str = "the columns needed",
) -> FileTable:
    """The table below the first row that passes `is_header`. `expected` describes that row, for when there is none."""
    check_file(path, limit=MAX_TABLE_BYTES)
    suffix = path.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"{path}: psymeter does not read {suffix} files. Save the table as .xlsx or CSV.")
    if suffix in EXCEL_SUFFIXES:
        return read_excel(path, is_header, expected, sheet)
    if sheet is not None:
        raise InputError(f"{path} is not an Excel file, so it has no sheet '{sheet}'. Leave out --sheet.")
    if suffix in SPSS_SUFFIXES:
        return read_spss(path, is_header, expected)
    return read_separated(path, decode(path, encoding=encoding, limit=MAX_TABLE_BYTES), is_header, expected)


def decode(path: Path, *, encoding: str = DEFAULT_ENCODING, limit: int = MAX_TEXT_BYTES) -> str:
    """A text file's content, for the commands that have an --encoding flag."""
    try:
        return read_text(path, encoding=encoding, limit=limit).removeprefix("\ufeff")
    except InputError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        raise InputError(
            f"{path} is not {encoding.upper()} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252, --encoding utf-16 or --encoding gb18030."
        ) from error
