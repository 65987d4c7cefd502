"""Markdown for a pull request, in which text stays text."""

import re
from collections.abc import Collection, Iterable, Sequence

from psymeter.core.text import printable

# An underscore inside a word, as in many models' names, means nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|(?<=^\d)[.)](?= )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escaped(text: str) -> str:
    """One line of plain text."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split())).translate(_ENTITIES)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[int] = ()) -> str:
    rules = ["--:" if at in right else "---" for at in range(len(header))]
    lines = [map(escaped, header), rules, *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
