"""A user's copy of a questionnaire, read into its statements."""

import re
from pathlib import Path

from psymeter.core.errors import InputError
from psymeter.files import tables
from psymeter.instruments.schema import MAX_ITEMS
from psymeter.instruments.wording.documents import read_lines
from psymeter.instruments.wording.numbered_list import numbered_items
from psymeter.instruments.wording.tidying import Tidier

_TABLE_SUFFIXES = (".csv", ".tsv", *tables.EXCEL_SUFFIXES, *tables.SPSS_SUFFIXES, *tables.UNREAD_SUFFIXES)
# In order of preference, without spaces or punctuation. "Item" heads the numbers in some tables, the text in others.
_TEXT_HEADINGS = ("text", "itemtext", "questiontext", "wording", "statement", "question", "题目", "item")
_NUMBER_HEADINGS = ("item", "itemnumber", "itemno", "number", "no", "nr", "#", "id", "question", "题号", "序号")


def read_copy(
    path: Path, tidier: Tidier, *, encoding: str = tables.DEFAULT_ENCODING, sheet: str | None = None
) -> dict[int, str]:
    """Each statement by its number."""
    if path.suffix.lower() in _TABLE_SUFFIXES:
        expected = "the columns 'item' and 'text'"
        table = tables.read_table(path, is_header=_is_header, encoding=encoding, sheet=sheet, expected=expected)
        items = _table_items(table, tidier)
    else:
        items = numbered_items(read_lines(path, encoding=encoding), tidier, path)
    if not items:
        raise InputError(f"{path} holds no numbered items. Begin each item on a new line with its number, as in '1.'.")
    if len(items) > MAX_ITEMS:
        raise InputError(f"{path} holds {len(items):,} items, and the limit is {MAX_ITEMS:,}.")
    return items


def _columns(header: list[str]) -> tuple[str, str] | None:
    """The headings of the numbers and of the text."""
    plain = {re.sub(r"[^\w#]|_", "", cell).casefold(): cell for cell in header}
    text = next((name for name in _TEXT_HEADINGS if name in plain), None)
    number = next((name for name in _NUMBER_HEADINGS if name in plain and name != text), None)
    return (plain[number], plain[text]) if number and text else None


def _is_header(cells: list[str]) -> bool:
    return _columns(cells) is not None


def _table_items(table: tables.FileTable, tidier: Tidier) -> dict[int, str]:
    number_at, text_at = (table.find(name) or 0 for name in _columns(table.header) or ())
    items: dict[int, str] = {}
    for row, cells in enumerate(table.rows):
        value = tables.parse_number(cells[number_at])
        label = cells[number_at] if value is None else f"{value:g}"
        found = re.fullmatch(r"(?:\w*?[^\W\d][ .-]?|[(#])?(\d{1,4})[.)rR]?", label)
        text = " ".join(tidier.tidy(cells[text_at]).split())
        if not found:
            continue  # a section's title or a closing note; an item without its number shows as a gap
        number = int(found[1])
        if number in items:
            raise InputError(f"{table.place(row, number_at)}: item number {number} is used twice. Correct it.")
        if not text:
            raise InputError(f"{table.place(row, text_at)}: item {number} has no text. Fill it in.")
        items[number] = text
    return items
