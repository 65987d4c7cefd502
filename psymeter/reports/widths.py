"""How a table shares the width of a printed page."""

import re
from itertools import accumulate

from psymeter.core.drawing.style import columns
from psymeter.reports.layout import Node

# Widths are in digits of a table's full type size: those across the page, a column's padding, and a verdict's mark.
LINE, PADDING, MARK = 121, 2.2, 2.4
GAP = 1.8  # more padding where text follows numbers, which would otherwise meet in the middle
BOLD = 1.12
SHORT, LONG = 12, 90  # a text under the first never wraps, and one over the second always does
# A line breaks at a space, a hyphen, a slash or a Chinese character. Any other run is broken past this length.
MAX_RUN = 24
UNBROKEN = r"[^\s/\-\u200b\u2e80-\u9fff\uac00-\ud7af]"

# No line breaks between a hyphen and a digit, as in a model's date.
_WORD = re.compile(rf"(?:{UNBROKEN}|-(?=\d)){{1,{MAX_RUN}}}[/-]?")
_NARROW, _WIDE = re.compile(r"[ .,:;'()\[\]/fijlrt-]"), re.compile(r"[A-Zmw%]")


def column_widths(table: Node, *, largest: float = 1) -> tuple[list[float], float]:
    """The relative width of each column, and the share of its full size, up to `largest`, at which the type fits.

    As in a browser, each column gets its longest word, and spare room goes to cells that wrap, then to headings.
    """
    least, *roomier = zip(*(_needs(table, index) for index in range(len(table["columns"]))), strict=True)
    widths = list(least)
    for wishes in roomier:
        wanted = sum(wishes) - sum(widths)
        share = min(max(LINE / largest - sum(widths), 0) / wanted, 1) if wanted > 0 else 0
        widths = [width + share * (wish - width) for width, wish in zip(widths, wishes, strict=True)]
    return widths, min(LINE / sum(least), largest)


def is_crowded(table: Node) -> bool:
    """Whether some column must wrap."""
    return sum(_needs(table, index)[-2] for index in range(len(table["columns"]))) > LINE


def _needs(table: Node, index: int) -> list[float]:
    """The widths at which a column fits at all, and then holds its short cells, its long ones and its heading whole."""
    column, cells = table["columns"][index], [row["cells"][index] for row in table["rows"]]
    lines = {(cell["text"], MARK * bool(cell["mark"])) for cell in cells} | {(cell["detail"], 0) for cell in cells}
    widest = max(_width(text) + mark for text, mark in lines)
    words = [_width(word) + mark for text, mark in lines for word in set(_WORD.findall(text))]
    words += [BOLD * _width(word) for word in _WORD.findall(column["title"])]
    title = BOLD * _width(column["title"])
    has_bars = any(cell["split"] for cell in cells)  # their text is a list of counts, which may wrap anywhere
    unwrapped = widest if column["numeric"] else 0 if has_bars else min(widest, SHORT)
    least = max(unwrapped, min(title / 4, SHORT), *words)
    padding = PADDING + GAP * column["after_numbers"]
    wishes = least, min(widest, 2 * SHORT), min(widest, LONG), min(title, 2 * SHORT)
    return [width + padding for width in accumulate(wishes, max)]


def _width(text: str) -> float:
    return 1.04 * columns(text) - 0.45 * len(_NARROW.findall(text)) + 0.5 * len(_WIDE.findall(text))
