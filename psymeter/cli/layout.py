"""Tables of scores for a terminal of 80 to 100 columns: short rows, with their notes said once underneath."""

import math
import re
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from psymeter.cli.output import say
from psymeter.core.text import printable

Row = Mapping[Any, Any]
NARROWEST, WIDEST = 80, 100
GAP = "  "


def width() -> int:
    return min(max(shutil.get_terminal_size((WIDEST, 0)).columns, NARROWEST), WIDEST)


def paragraph(text: str, *, lead: str = "", indent: int | None = None) -> None:
    hanging = " " * (len(lead) if indent is None else indent)
    say(textwrap.fill(printable(text), width(), initial_indent=lead, subsequent_indent=hanging, break_on_hyphens=False))


def heading(text: str) -> None:
    paragraph(text)
    say("=" * min(len(text), width()))


def number(value: float, pattern: str = ".2f") -> str:
    return "" if math.isnan(value) else format(value, pattern)


def interval(row: Row) -> str:
    return "" if math.isnan(row["ci_low"]) else f"{row['ci_low']:.2f} to {row['ci_high']:.2f}"


def print_rows(header: Sequence[str], lines: Sequence[Sequence[str] | str], *, right: Sequence[int] = ()) -> None:
    """Aligned rows; a long first cell takes its own line. A line that is a string runs across the table."""
    from rich.cells import cell_len

    rows = [header, *(line for line in lines if not isinstance(line, str))]
    widths = [max(cell_len(printable(cell)) for cell in column) for column in zip(*rows, strict=True)]
    widths[0] = min(widths[0], max(0, width() - sum(widths[1:]) - len(GAP) * len(widths)))
    for line in (header, *lines):
        if isinstance(line, str):
            paragraph(line, indent=len(line) - len(line.lstrip()) + len(GAP))
            continue
        cells = [printable(cell) for cell in line]
        if cell_len(cells[0]) > widths[0]:
            paragraph(line[0], lead=GAP)
            cells[0] = ""
        pads = [" " * (size - cell_len(cell)) for cell, size in zip(cells, widths, strict=True)]
        padded = (pads[at] + cell if at in right else cell + pads[at] for at, cell in enumerate(cells))
        say((GAP + GAP.join(padded)).rstrip())


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.) (?=[A-Z\d])", text) if text else []


def print_notes(rows: Sequence[Row], notes: Iterable[Sequence[str]]) -> None:
    """Each row's notes, with every distinct one said once after the names of the rows that it concerns."""
    concerns: dict[str, list[Row]] = {}
    for row, own in zip(rows, notes, strict=True):
        for note in dict.fromkeys(own):
            concerns.setdefault(note, []).append(row)
    by_names: dict[str, list[str]] = {}
    for note, concerned in concerns.items():
        by_names.setdefault(_names(concerned, rows), []).append(note)
    if by_names:
        say()
    for names, together in by_names.items():
        paragraph(f"{names}: {' '.join(together)}", lead="  - ")


def _names(concerned: Sequence[Row], rows: Sequence[Row]) -> str:
    """An instrument's id stands for all its rows."""
    if len(concerned) == len(rows) > 1:
        return "All"
    inside, names = set(map(id, concerned)), []
    for instrument in dict.fromkeys(row["instrument"] for row in concerned):
        own = [row for row in rows if row["instrument"] == instrument]
        named, others = ([row["label"] for row in own if (id(row) in inside) is side] for side in (True, False))
        if not others:
            names.append(instrument)
        elif len(named) > 3 * len(others):
            names.append(f"{instrument} (all but {', '.join(others)})")
        else:
            names += named
    return ", ".join(dict.fromkeys(names))
