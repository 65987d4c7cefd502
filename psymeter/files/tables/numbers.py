"""Numbers as people write them: with a decimal point or comma, and with or without thousands separators."""

import math
import re
from collections.abc import Collection, Iterable

# How R, SPSS, Excel, databases and people write "no value".
MISSING_WORDS = frozenset({"", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "nan", "<na>", "null", "#n/a", "#null!"})

POINT, COMMA = ".", ","
OTHER_MARK = {POINT: COMMA, COMMA: POINT}

_PLAIN = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+−-]?\d+)?")
_GROUPED = re.compile(
    r"[+−-]?[1-9]\d{0,2}(?P<separator>[.,'’\s])\d{3}(?:(?P=separator)\d{3})*(?:(?!(?P=separator))(?P<mark>[.,])\d+)?"
)
_AMBIGUOUS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_WHOLE = re.compile(r"[+−-]?\d{1,3}")


def parse_number(cell: str) -> float | None:
    """NaN for a missing value, and None for other text. A comma is taken as a decimal comma."""
    if cell.casefold() in MISSING_WORDS:
        return math.nan
    value = float(cell.replace("−", "-").replace(",", ".")) if _PLAIN.fullmatch(cell) else math.inf
    return value if math.isfinite(value) else None


def parse_grouped(cell: str, decimal_mark: str) -> float | None:
    """The same, with thousands separators. `decimal_mark` settles a cell such as 1.200."""
    found = _GROUPED.fullmatch(cell)
    if not found or (is_ambiguous(cell) and decimal_mark in cell):
        return parse_number(cell)
    return parse_number(cell.replace(found["separator"], ""))


def is_ambiguous(cell: str) -> bool:
    return bool(_AMBIGUOUS.fullmatch(cell))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: a point by 1.5 or 1,200,000, and none by 1.200."""
    marks = set()
    for cell in set(cells):
        if is_ambiguous(cell):
            continue
        if found := _GROUPED.fullmatch(cell):
            marks.add(found["mark"] or OTHER_MARK.get(found["separator"], ""))
        elif _PLAIN.fullmatch(cell):
            marks.update(cell)
    return marks & {POINT, COMMA}


def likely_decimal_mark(column: Collection[str], table_marks: set[str]) -> str | None:
    """For a column that has ambiguous cells and proves no mark itself. None where both readings fit."""
    ambiguous = list(filter(is_ambiguous, column))
    written = {cell[-4] for cell in ambiguous}
    if len(written) > 1:
        return None
    mark = written.pop()
    # Three decimals are printed on every value or else without closing zeros, and seldom stand beside 950.
    whole = [cell for cell in column if _WHOLE.fullmatch(cell) and cell != "0"]
    keeps_zeros = mark not in table_marks and any(cell.endswith("0") for cell in ambiguous)
    if whole and (keeps_zeros or any(cell[-3:].isdigit() and len(cell) > 2 for cell in whole)):
        return OTHER_MARK[mark] if OTHER_MARK[mark] in table_marks else None
    if mark == POINT:
        return None if table_marks == {COMMA} else POINT
    return next(iter(table_marks)) if len(table_marks) == 1 else None
