"""A sheet with a row for each answer, turned into one with a row for each respondent."""

import logging
import re
from dataclasses import dataclass, field

from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.files.tables import MISSING_WORDS, FileTable
from psymeter.files.tables.table import check_size
from psymeter.instruments.people.choice import column_named
from psymeter.instruments.people.rows import id_column, names_a_summary

log = logging.getLogger(__name__)

# In order of preference, and without spaces or punctuation.
_ITEM_NAMES = ("item", "itemid", "itemno", "itemnumber", "itemname", "question", "questionid", "variable", "fieldname")
_ANSWER_NAMES = ("response", "resp", "answer", "value", "rating", "score")


@dataclass(frozen=True)
class WidenedTable(FileTable):
    answer_rows: dict[tuple[int, int], int] = field(default_factory=dict)  # by a respondent's first row and a column

    def place(self, row: int, position: int) -> str:
        number = self.answer_rows.get((self.row_numbers[row], position), self.row_numbers[row])
        return f"{self.path}, row {number} ('{self.header[position]}')"


def long_columns(header: list[str]) -> tuple[int, int] | None:
    """The positions of the items' names and of the answers, if this is the header of a long sheet."""
    names = [re.sub(r"[\W_]", "", name).casefold() for name in header]
    item_names = (*_ITEM_NAMES, "name", "key") if "value" in names else _ITEM_NAMES  # as tidyr leaves them
    item = next((names.index(name) for name in item_names if name in names), None)
    answer = next((names.index(name) for name in _ANSWER_NAMES if name in names), None)
    return None if item is None or answer is None else (item, answer)


def widened(table: FileTable, item_at: int, answer_at: int, id_name: str | None) -> FileTable:
    """Columns that never change within a respondent are kept."""
    about_items = {item_at, answer_at, *(at for at, name in enumerate(table.header) if re.match("(?i)item|que", name))}
    id_at = column_named(table, id_name, "--id") if id_name else id_column(table, about_items, named_only=True)
    if id_at is None:
        raise InputError(f"{table.path} has a row for each answer. Name the respondents' column with --id COLUMN.")
    rows_of: dict[str, dict[str, int]] = {}
    for row, cells in enumerate(table.rows):
        is_blank = cells[answer_at].casefold() in MISSING_WORDS
        if not cells[item_at] and (is_blank or any(map(names_a_summary, cells))):
            continue
        if not cells[id_at] or not cells[item_at]:
            raise InputError(f"{table.place(row, item_at if cells[id_at] else id_at)} is empty. Fill it in.")
        earlier = rows_of.setdefault(cells[id_at], {}).setdefault(cells[item_at], row)
        if earlier != row:
            raise _answered_twice(table, earlier, row, id_at, about_items)
    items = list(dict.fromkeys(filter(None, table.column(item_at))))
    check_size(table.path, len(items) * len(rows_of))
    kept = [
        position
        for position in range(len(table.header))
        if position not in about_items
        and all(len({table.rows[row][position] for row in own.values()}) == 1 for own in rows_of.values())
    ]
    item_columns = dict(zip(items, range(len(kept), len(kept) + len(items)), strict=True))
    rows, first_rows = [], []
    answer_rows: dict[tuple[int, int], int] = {}
    for own in rows_of.values():
        first = min(own.values())
        answers = [table.rows[own[item]][answer_at] if item in own else "" for item in items]
        rows.append([*(table.rows[first][position] for position in kept), *answers])
        first_rows.append(table.row_numbers[first])
        answer_rows |= {(first_rows[-1], item_columns[item]): table.row_numbers[row] for item, row in own.items()}
    sources = [*kept, *[answer_at] * len(items)]
    log.info(f"The sheet has a row for each answer, and holds {count(len(rows), 'respondent')}.")
    return WidenedTable(
        table.path,
        [*(table.header[position] for position in kept), *items],
        rows,
        first_rows,
        value_labels={at: table.value_labels[old] for at, old in enumerate(sources) if old in table.value_labels},
        answer_rows=answer_rows,
    )


def _answered_twice(table: FileTable, earlier: int, later: int, id_at: int, about_items: set[int]) -> InputError:
    first, second = table.rows[earlier], table.rows[later]
    differing = [
        at for at, name in enumerate(table.header) if name and at not in about_items and first[at] != second[at]
    ]
    cure = "Delete one of the rows."
    if differing:
        at = min(differing, key=lambda position: len(set(table.column(position))))
        cure = "Choose with " + " or ".join(f"--where '{table.header[at]}={row[at]}'" for row in (first, second)) + "."
    return InputError(
        f"{table.path}, rows {table.row_numbers[earlier]} and {table.row_numbers[later]}: '{first[id_at]}' answers "
        f"the same item twice. {cure}"
    )
