"""A report as numbered, printable data. Every renderer starts from this, so all hold the same content."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any, Literal

from psymeter.core.blocks import (
    VERDICT_MARKS,
    Answer,
    Block,
    Collapsible,
    Container,
    Doubt,
    Figure,
    Lead,
    Methods,
    Paragraph,
    Quoting,
    Report,
    Section,
    Supplement,
    Table,
    as_cell,
)
from psymeter.core.drawing import style
from psymeter.core.text import printable

Node = dict[str, Any]

_NUMERIC = re.compile(r"(?:[\d\s.,%$<>≥=+−–/()\[\]-]|(?<=\d)(?:st|nd|rd|th| to))*")


def lay_out(report: Report, *, formats: Sequence[Literal["svg", "png"]] = ("svg",)) -> Node:
    """Each block becomes a dictionary with its `kind`. A figure is drawn, and holds its bytes under each format."""
    sections = _Numbering(formats).nodes(report.sections, ())
    return {"title": printable(report.title), "subtitle": printable(report.subtitle), "blocks": sections}


def find(node: Node, kind: str) -> Iterator[Node]:
    for child in node.get("blocks", ()):
        if child["kind"] == kind:
            yield child
        yield from find(child, kind)


def cell_text(cell: Node) -> str:
    """A cell on one line."""
    return " ".join(cell[part] for part in ("mark", "text", "detail") if cell[part])


class _Numbering:
    def __init__(self, formats: Sequence[Literal["svg", "png"]]) -> None:
        self._formats = formats
        self._counts: Counter[object] = Counter()

    def nodes(self, blocks: Sequence[Block], place: tuple[int, ...]) -> list[Node]:
        kept = (block for block in _in_place(blocks) if not _is_empty(block))
        return [{"kind": type(block).__name__.lower(), **self._fields(block, place)} for block in kept]

    def _next(self, series: object) -> int:
        self._counts[series] += 1
        return self._counts[series]

    def _fields(self, block: Block, place: tuple[int, ...]) -> Node:
        match block:
            case Section():
                place = (*place, self._next(place))
                heading = {"title": printable(block.title), "number": ".".join(map(str, place)), "level": len(place)}
                return heading | {"blocks": self.nodes(block.blocks, place)}
            case Collapsible():
                blocks = self.nodes(block.blocks, place)
                return {"title": printable(block.title), "in_pdf": block.in_pdf, "blocks": blocks}
            case Figure():
                drawn = style.render(block.draw, *self._formats) if self._formats else []
                pictures = dict(zip(self._formats, drawn, strict=True))
                return self._captioned("figure", block) | {"alt": printable(block.alt)} | pictures
            case Table():
                return self._captioned("table", block) | _table(block)
        return _printable(asdict(block))

    def _captioned(self, kind: str, block: Table | Figure) -> Node:
        number = self._next(kind)
        slug = re.sub(r"[^a-z0-9]+", "-", block.slug.lower())[:60].strip("-")
        name = f"{kind}-{number:02}-{slug}".rstrip("-")
        return {"number": number, "name": name, "caption": printable(block.caption)}


def _in_place(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case Lead() | Supplement() | Methods() | Quoting():
                yield from _in_place(block.blocks)
            case Answer():
                yield Paragraph(block.text)
            case Doubt():
                yield Paragraph(block.text, block.lead)
            case _:
                yield block


def _is_empty(block: Block) -> bool:
    if isinstance(block, Container):
        return all(map(_is_empty, block.blocks))
    return any(not getattr(block, content, True) for content in ("rows", "items", "entries"))


def _table(table: Table) -> Node:
    rows = [[_cell(value) for _, value in zip(table.columns, row, strict=True)] for row in table.rows]
    numeric = [all(_NUMERIC.fullmatch(cell["text"]) for cell in column) for column in zip(*rows, strict=True)]
    firsts = [row[0]["text"] for row in rows]
    repeats = [False, *(above == first for above, first in pairwise(firsts))]
    grouped = any(repeats) and not numeric[0] and len(numeric) > 1
    follows = [before and not this for before, this in pairwise(numeric)]
    return {
        "columns": [
            {"title": printable(title).strip(), "numeric": numeric[at], "after_numbers": at > 1 and follows[at - 1]}
            for at, title in enumerate(table.columns)
        ],
        "rows": [
            {"cells": row, "repeats": grouped and repeat, "starts_group": grouped and not repeat and index > 0}
            for index, (row, repeat) in enumerate(zip(rows, repeats, strict=True))
        ],
        "note": printable(table.note),
    }


def _cell(value: Any) -> Node:
    cell = as_cell(value)
    texts = {"text": printable(cell.text), "detail": printable(cell.detail)}
    return texts | {"verdict": cell.verdict, "mark": VERDICT_MARKS.get(cell.verdict, "")}


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(entry) for entry in value]
    return printable(value) if isinstance(value, str) else value
