"""A report as a PDF. typst gets a fixed template and the content as JSON, so no text is ever read as markup."""

import json
import re
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from psymeter.core.drawing.fonts import font_folders
from psymeter.core.text import count
from psymeter.core.wording import excerpt, listed
from psymeter.reports.layout import Node, find
from psymeter.reports.widths import MAX_RUN, UNBROKEN, column_widths, is_crowded

MAX_TURN_LENGTH = 700
LONG_TABLE, LONG_TABLE_TYPE = 20, 0.9  # from this many rows, the type is this much smaller
_LONG_RUN = re.compile(f"{UNBROKEN}{{{MAX_RUN + 1},}}")


def to_pdf(document: Node, *, system_fonts: bool = True) -> bytes:
    """`system_fonts` lets the machine's fonts supply any script that those installed with psymeter lack."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        content = _breakable(document | {"blocks": _printed(document["blocks"], folder)})
        (folder / "report.json").write_text(json.dumps(content), encoding="utf-8")
        (folder / "report.typ").write_bytes((files("psymeter.reports") / "templates" / "report.typ").read_bytes())
        fonts: list[Any] = [str(path) for path in font_folders()]
        return typst.compile(str(folder / "report.typ"), font_paths=fonts, ignore_system_fonts=not system_fonts)


def _printed(nodes: list[Node], folder: Path) -> list[Node]:
    """The blocks as they go on paper, with a line on those that only the HTML report holds."""
    transcripts = [node for node in nodes if node["kind"] == "transcript"]
    closed = [node for node in nodes if node["kind"] == "collapsible" and not node["in_pdf"]]
    left_out = {id(node) for node in (*transcripts[1:], *closed)}
    printed = [_on_paper(node, folder) for node in nodes if id(node) not in left_out]
    for node, following in zip_longest(printed, printed[1:]):
        # What introduces a figure, a table or a list stays on its page.
        node["leads"] = following is not None and following["kind"] in ("figure", "table", "bullets")
    elsewhere = [_name(node) for node in closed]
    if transcripts[1:]:
        elsewhere.append(count(len(transcripts) - 1, "more transcript"))
    if elsewhere:
        end = next((index for index, node in enumerate(printed) if node["kind"] == "section"), len(printed))
        printed.insert(end, {"kind": "aside", "text": f"The HTML report also holds {listed(elsewhere, most=3)}."})
    return printed


def _name(closed: Node) -> str:
    """With the numbers of its tables and figures, which the PDF skips."""
    numbers = [f"{kind.capitalize()} {node['number']}" for kind in ("table", "figure") for node in find(closed, kind)]
    return f"“{closed['title']}”" + f" ({listed(numbers, most=3)})" * bool(numbers)


def _on_paper(node: Node, folder: Path) -> Node:
    match node["kind"]:
        case "section" | "collapsible":
            return node | {"blocks": _printed(node["blocks"], folder)}
        case "figure":
            (folder / f"{node['number']}.svg").write_bytes(node["svg"])
            return {key: node[key] for key in ("kind", "number", "caption", "alt")}
        case "table":
            return _table(node)
        case "transcript":
            return node | {"turns": [turn | {"text": excerpt(turn["text"], MAX_TURN_LENGTH)} for turn in node["turns"]]}
    return dict(node)


def _table(table: Node) -> Node:
    """In a crowded table, a first column that names groups of rows becomes a heading over each group."""
    rows = [row | {"heading": None} for row in table["rows"]]
    if sum(row["repeats"] for row in rows) >= len(rows) / 3 and is_crowded(table):
        rows = [
            row | {"heading": None if row["repeats"] else row["cells"][0], "cells": row["cells"][1:], "repeats": False}
            for row in rows
        ]
        table = table | {"columns": table["columns"][1:]}
    table = table | {"rows": rows}
    widths, scale = column_widths(table, largest=LONG_TABLE_TYPE if len(rows) >= LONG_TABLE else 1)
    return table | {"widths": widths, "scale": scale}


def _breakable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _breakable(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_breakable(entry) for entry in value]
    if isinstance(value, str) and len(value) > MAX_RUN:
        return _LONG_RUN.sub(lambda run: "\u200b".join(re.findall(".{1,8}", run[0])), value)
    return value
