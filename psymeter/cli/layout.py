"""Text and tables for a terminal of 80 columns: short rows, with their notes said once underneath."""

import io
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from psymeter.core.text import printable

if TYPE_CHECKING:
    from rich.console import Console

WIDTH = 80
GAP = "  "
LONGEST_KEPT_WHOLE = 24  # a longer cell is wrapped before a table is cut into parts
LONGEST_WORD_KEPT_WHOLE = 36


class Remarks(NamedTuple):
    """What is to be said under a table about one of its rows."""

    group: str  # such as an instrument's id, which stands for all its rows
    label: str
    sentences: Sequence[str]


def say(text: str = "") -> None:
    print(printable(text))


def paragraph(text: str, *, lead: str = "", indent: int | None = None) -> None:
    """`lead` begins the first line, and the others are indented to match."""
    hanging = " " * max(len(lead), indent or 0)
    for at, line in enumerate(wrapped(text, WIDTH - len(hanging))):
        say(((hanging if at else lead) + line).rstrip())


def heading(text: str) -> None:
    paragraph(text)
    say("=" * min(_length(text), WIDTH))


def number(value: float, pattern: str = ".2f") -> str:
    return "" if math.isnan(value) else format(value, pattern)


def span(low: float, high: float, pattern: str = ".2f") -> str:
    return "" if math.isnan(low) else f"{low:{pattern}} to {high:{pattern}}"


def wrapped(text: str, width: int) -> list[str]:
    """By the columns that a terminal gives each character."""
    from rich.text import Text

    text = printable(text).expandtabs(4)
    if "\n" not in text and _length(text) <= width:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(_console(), width, overflow="fold")]


def print_rows(header: Sequence[str], lines: Sequence[Sequence[str] | str], *, right: Collection[int] = ()) -> None:
    """Indented rows; a long first cell takes its own line. A line that is a string runs across the table."""
    rows = [header, *(line for line in lines if not isinstance(line, str))]
    widths = [max(map(_length, column)) for column in zip(*rows, strict=True)]
    room = WIDTH - sum(widths[1:]) - len(GAP) * len(widths)
    if room < 0:
        print_grid(header, rows[1:], right=right)
        return
    widths[0] = min(widths[0], room)
    for line in (header, *lines):
        if isinstance(line, str):
            lead = " " * (len(line) - len(line.lstrip()))
            paragraph(line.lstrip(), lead=lead, indent=len(lead + GAP))
        elif _length(line[0]) > widths[0]:
            paragraph(line[0], lead=GAP)
            _print_row(["", *line[1:]], widths, right, lead=GAP)
        else:
            _print_row(line, widths, right, lead=GAP)


def print_grid(
    header: Sequence[str], rows: Sequence[Sequence[str]], *, right: Collection[int] = (), keys: int = 1
) -> None:
    """Long cells are wrapped. A table that is still too wide comes in parts, each with the first `keys` columns."""
    columns = list(zip(header, *rows, strict=True))
    least = [_least_width(column[0], column[1:]) for column in columns]
    for part, chosen in enumerate(_parts(least, keys)):
        widths = _fitted([max(map(_length, columns[at])) for at in chosen], [least[at] for at in chosen])
        aligned = [place for place, at in enumerate(chosen) if at in right]
        if part:
            say()
        _print_row([header[at] for at in chosen], widths, aligned)
        say("-" * (sum(widths) + len(GAP) * (len(widths) - 1)))
        for row in rows:
            _print_row([row[at] for at in chosen], widths, aligned)


def print_remarks(rows: Iterable[Remarks]) -> None:
    """Every distinct sentence once, after the names of the rows that it concerns."""
    rows = list(rows)
    concerns: dict[str, set[int]] = {}
    for at, row in enumerate(rows):
        for sentence in row.sentences:
            concerns.setdefault(sentence, set()).add(at)
    by_names: dict[str, list[str]] = {}
    for sentence, concerned in concerns.items():
        by_names.setdefault(_names(concerned, rows), []).append(sentence)
    if by_names:
        say()
    for names, together in by_names.items():
        paragraph(f"{names}: {' '.join(together)}", lead="  - ")


def _names(concerned: Collection[int], rows: Sequence[Remarks]) -> str:
    if len(concerned) == len(rows) > 1:
        return "All"
    names = []
    for group in dict.fromkeys(rows[at].group for at in sorted(concerned)):
        own = [at for at, row in enumerate(rows) if row.group == group]
        named, others = ([rows[at].label for at in own if (at in concerned) is side] for side in (True, False))
        if not others:
            names.append(group)
        elif len(named) > 3 * len(others):
            names.append(f"{group} (all but {', '.join(others)})")
        else:
            names += named
    return ", ".join(dict.fromkeys(names))


def _print_row(cells: Sequence[str], widths: Sequence[int], right: Collection[int], *, lead: str = "") -> None:
    folded = [wrapped(cell, max(width, 1)) for cell, width in zip(cells, widths, strict=True)]
    for line in zip_longest(*folded, fillvalue=""):
        pads = [" " * (width - _length(cell)) for cell, width in zip(line, widths, strict=True)]
        say(
            (
                lead + GAP.join(pads[at] + cell if at in right else cell + pads[at] for at, cell in enumerate(line))
            ).rstrip()
        )


def _least_width(title: str, cells: Sequence[str]) -> int:
    longest_word = max((_length(word) for text in (title, *cells) for word in text.split()), default=1)
    whole = min(max(map(_length, cells), default=0), LONGEST_KEPT_WHOLE)
    return max(min(longest_word, LONGEST_WORD_KEPT_WHOLE), whole)


def _parts(widths: Sequence[int], keys: int) -> Iterator[list[int]]:
    chosen: list[int] = []
    for at in range(len(widths)):
        if len(chosen) > keys and sum(widths[each] + len(GAP) for each in chosen) + widths[at] > WIDTH:
            yield chosen
            chosen = chosen[:keys]
        chosen = [*chosen, at]
    yield chosen


def _fitted(natural: Sequence[int], least: Sequence[int]) -> list[int]:
    """The widest columns give way first, and none goes under its least width while another still can."""
    widths = [min(width, WIDTH) for width in natural]
    while sum(widths) + len(GAP) * (len(widths) - 1) > WIDTH:
        widths[max(range(len(widths)), key=lambda at: (widths[at] > least[at], widths[at]))] -= 1
    return widths


def _length(text: str) -> int:
    from rich.cells import cell_len

    return max(map(cell_len, printable(text).expandtabs(4).split("\n")))


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(file=io.StringIO())
