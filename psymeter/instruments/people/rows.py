"""Which rows of an answer sheet are respondents, and who they are."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.files.tables import MISSING_WORDS, FileTable, parse_number
from psymeter.instruments.people.choice import column_named

log = logging.getLogger(__name__)

_ID_NAMES = (
    r"id|编号|序号",
    r"(respondent|participant|subject|subj|response|person|case|student|user|p)[\W_]?(id|no|nr|number|code)?",
    r".*[\W_]id|.*pid|code|name|姓名",
)
_SUMMARY = re.compile(
    r"(?i)\W*((grand |sub|item |column )?(total|overall|sum|mean|average|avg|median)s?|合计|总计|平均[值分]?)\W*"
)
# These are also names and initials, so they count only below a row that is surely a summary.
_LESSER_SUMMARY = re.compile(r"(?i)\W*(s\.?d|std|st\.? ?dev|standard deviation|variance|(min|max)(imum)?|n|count)\W*")


def respondents(table: FileTable, items: Collection[int], is_answer: Callable[[str], bool]) -> FileTable:
    """The table without a survey tool's extra header rows, rows of totals and closing notes."""
    first, end = extra_headers(table, items, is_answer), len(table.rows)
    named = 1 + max(position for position, name in enumerate(table.header) if name)
    while end > first and _is_note(table.rows[end - 1][:named], items, is_answer):
        end -= 1
    summaries = range(_first_summary(table, items, first, end), end)
    for rows, what in ((range(first), "header"), (summaries, "totals"), (range(end, len(table.rows)), "note")):
        if rows:
            numbers = ", ".join(str(table.row_numbers[row]) for row in rows[:10])
            log.info(f"Left out as no respondent: {count(len(rows), what + ' row')} (row {numbers}).")
    return table.select(range(first, summaries.start))


def matching_rows(table: FileTable, conditions: Sequence[str], *, noun: str = "respondent") -> list[int]:
    """The rows that meet each `COLUMN=VALUE` or `COLUMN!=VALUE`. Several values for one column are alternatives."""
    wanted: dict[tuple[int, bool], set[str | float]] = defaultdict(set)
    for condition in conditions:
        if not (found := re.fullmatch(r"([^=<>]+?)\s*(!=|==?)(.*)", condition)):
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, and got '{condition}'.")
        wanted[column_named(table, found[1], "--where"), found[2] != "!="].add(_comparable(found[3].strip()))
    rows = list(range(len(table.rows)))
    for (position, keep), values in wanted.items():
        cells, labels = table.column(position), table.value_labels.get(position, {})
        hits = {cell for cell in set(cells) if {_comparable(cell), _comparable(labels.get(cell, cell))} & values}
        rows = [row for row in rows if (cells[row] in hits) == keep]
        if not rows or not hits:
            held = ", ".join(f"'{cell}'" for cell, _ in Counter(cells).most_common(8))
            if not rows:
                raise InputError(f"--where leaves no respondent. Column '{table.header[position]}' holds {held}.")
            log.warning(f"--where left nobody out by column '{table.header[position]}', which holds {held}.")
    if conditions:
        log.info(f"--where keeps {len(rows):,} of {count(len(table.rows), noun)}.")
    return rows


def id_column(table: FileTable, items: Collection[int], *, named_only: bool = False) -> int | None:
    """The column that is named like an id, or else a first column in which no value repeats."""
    for pattern in _ID_NAMES:
        for position, name in enumerate(table.header):
            if position not in items and re.fullmatch(pattern, name.casefold()):
                return position
    if named_only:
        return None
    first = table.column(0)
    return 0 if 0 not in items and all(first) and len(set(first)) == len(first) else None


def warn_of_doubtful_rows(table: FileTable, id_position: int | None) -> None:
    ids = Counter(filter(None, table.column(id_position))) if id_position is not None else Counter()
    if repeated := [name for name, times in ids.items() if times > 1]:
        log.warning(f"{count(len(repeated), 'id')} on more than one row, such as '{repeated[0]}'. Every row is scored.")
    if "Status" in table.header and (previews := table.column(table.header.index("Status")).count("Survey Preview")):
        log.warning(f"{count(previews, 'survey preview')} scored. Leave out with --where 'Status!=Survey Preview'.")


def extra_headers(table: FileTable, items: Collection[int], is_answer: Callable[[str], bool]) -> int:
    """Qualtrics puts each question's text and its import id below the names, and other tools the text alone."""
    for row, cells in enumerate(table.rows[:2]):
        if is_import_ids(cells):
            return row + 1
    if not table.rows:
        return 0
    top, rest = table.rows[0], table.select(range(1, len(table.rows)))
    texts = ["" if top[position].casefold() in MISSING_WORDS else top[position] for position in items]
    later = {cells[position] for cells in rest.rows[:100] for position in items}
    if any(text and (is_answer(text) or text in later) for text in texts):
        return 0
    # Units, or SurveyMonkey's "Response", where everyone else has an id.
    lacks_id = rest.rows and not top[0] and all(rest.column(0)) and id_column(rest, items) == 0
    return int(bool(lacks_id) or (any(texts) and len(set(texts)) > 0.7 * len(items)))


def is_import_ids(cells: list[str]) -> bool:
    return any(cell.startswith('{"ImportId"') for cell in cells)


def names_a_summary(cell: str) -> bool:
    return bool(_SUMMARY.fullmatch(cell))


def _first_summary(table: FileTable, items: Collection[int], first: int, end: int) -> int:
    """Where the rows of totals and means begin that close the table; `end` if there are none."""
    label_at = {0, id_column(table, items) or 0}
    found = end
    for row in range(end - 1, first, -1):
        labels = [table.rows[row][position] for position in label_at]
        if not any(_SUMMARY.fullmatch(label) or _LESSER_SUMMARY.fullmatch(label) for label in labels):
            break
        found = row if any(map(_SUMMARY.fullmatch, labels)) else found
    # A label that respondents have too, such as "average" for income, is a value and no summary.
    above = {cells[position] for cells in table.rows[first:found] for position in label_at}
    below = {cells[position] for cells in table.rows[found:end] for position in label_at}
    return end if any(map(_SUMMARY.fullmatch, above & below)) else found


def _is_note(cells: list[str], items: Collection[int], is_answer: Callable[[str], bool]) -> bool:
    """A sentence in the first cell and nothing else, but for the pieces that its own commas cut off."""
    if any(cells[position] and is_answer(cells[position]) for position in items):
        return False
    filled = [cell for cell in cells if cell]
    is_sentence = len(" ".join(filled).split()) > 2 or re.match(r"#|.*: |\W+$", cells[0])
    return not filled or (bool(is_sentence and cells[0]) and len(filled) <= 2)


def _comparable(cell: str) -> str | float:
    number = parse_number(cell)
    return cell.casefold() if number is None else "" if number != number else number
