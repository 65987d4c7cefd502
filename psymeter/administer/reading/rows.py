"""Cutting a reply to a whole form into rows, one for each line that the model answered."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from psymeter.administer.reading.language import any_of
from psymeter.administer.reading.structured import form_as_rows
from psymeter.administer.reading.text import normalise, shorten

_PREFIX = f"(?:{any_of('line_prefixes')} ?)"
_NUMBERED = re.compile(
    rf"[-+>(\[ ]{{0,4}}(?P<prefix>{_PREFIX})?(?P<number>\d{{1,4}})(?!\d)"
    rf"(?:(?P<mark>{any_of('line_suffixes')}:?|\.\)|[.):,\]=-]| [-=:] |(?(prefix)$|(?!)))| (?=\S)) ?"
)
_INLINE_NUMBER = re.compile(rf"(?:^|(?<=[ ,;])){_PREFIX}?(\d{{1,4}})[.):=-](?! ?$)")
_TABLE_RULE = re.compile(r"[|: -]+")
_BULLET = re.compile(r"\s*[*+•-]\s")


@dataclass(slots=True)
class ReplyLine:
    text: str
    depth: int


@dataclass(slots=True)
class Row:
    """A numbered line, or an entry in JSON, with the lines below it. All text is normalised."""

    number: int | None
    text: str
    below: list[str] = field(default_factory=list)
    # "3 agree" may be a row, but "3 of these were hard" is not.
    marked: bool = True
    depth: int = 0
    # An entry in JSON has its closing bracket, so the token limit did not cut it.
    closed: bool = False


def json_rows(text: str) -> list[Row]:
    return [Row(number, normalise(shorten(entry)), closed=True) for number, entry in form_as_rows(text)]


def split_lines(text: str, count: int) -> list[ReplyLine]:
    lines = []
    for raw in text.splitlines():
        depth = len(raw) - len(raw.lstrip()) + 2 * bool(_BULLET.match(raw))
        line = normalise(shorten(raw))
        if line.count("|") > 1 or " | " in line:
            line = "" if _TABLE_RULE.fullmatch(line) else _table_row(line)
        lines += [ReplyLine(part, depth) for part in _split_inline(line, count)]
    return lines


def numbered(line: ReplyLine) -> Row | None:
    match = _NUMBERED.match(line.text)
    if not match:
        return None
    text = line.text[match.end() :].strip()
    return Row(int(match["number"]), text, marked=match["mark"] is not None, depth=line.depth)


def _table_row(line: str) -> str:
    first, *rest = (cell.strip() for cell in line.strip("|").split("|"))
    cells = " | ".join(cell for cell in rest if cell)
    return f"{first.rstrip('.')}: {cells}" if cells or first.isdecimal() else first


def _split_inline(line: str, count: int) -> list[str]:
    """Part a line that holds a whole form, as in "1. Agree 2. Disagree 3. Agree"."""
    marks = list(_INLINE_NUMBER.finditer(line))
    numbers = [int(mark[1]) for mark in marks]
    if len(marks) < max(2, min(3, count)) or numbers[0] != 1 or any(a >= b for a, b in pairwise(numbers)):
        return [line]
    cuts = [0, *(mark.start() for mark in marks), len(line)]
    return [line[start:end].strip(" ,;") for start, end in pairwise(cuts) if start < end]
