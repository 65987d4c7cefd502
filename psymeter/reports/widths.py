"""How a table shares the width of a printed page."""

import re

from psymeter.reports.figures.style import columns
from psymeter.reports.layout import Node

# The letters that fit across the page at a table's full type size, and those that a column's padding takes.
LINE_LETTERS, PADDING_LETTERS = 122, 2.5
# A line breaks at a space, a hyphen, a slash or a Chinese character. Any other run is broken past this length.
MAX_RUN = 24
UNBROKEN = r"[^\s/\-\u200b\u2e80-\u9fff\uac00-\ud7af]"


def column_widths(table: Node) -> tuple[list[float], float]:
    """The relative width of each column, and the factor by which the type must shrink for the table to fit.

    As in a browser, each column gets its longest word, and spare room goes where text wraps.
    """
    least, most = [], []
    for index, column in enumerate(table["columns"]):
        cells = [row["cells"][index] for row in table["rows"]]
        lines = {text for cell in cells for text in ("mmm" * bool(cell["mark"]) + cell["text"], cell["detail"])}
        widest = max(map(columns, lines))
        words = re.findall(f"{UNBROKEN}{{1,{MAX_RUN}}}.?", " ".join([column["title"], *lines]))
        needed = max([widest if column["numeric"] else min(widest, 12), *map(columns, words)])
        least.append(needed + PADDING_LETTERS)
        most.append(max(needed, min(widest, 90), min(columns(column["title"]), 20)) + PADDING_LETTERS)
    wanted = sum(most) - sum(least)
    share = min(max(LINE_LETTERS - sum(least), 0) / wanted, 1) if wanted else 0
    widths = [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    return widths, min(LINE_LETTERS / sum(least), 1)
