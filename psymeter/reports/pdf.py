"""A report as a PDF. typst gets a fixed template and the content as JSON, so no text is ever read as markup."""

import json
import re
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from psymeter.reports.figures.style import columns
from psymeter.reports.fonts import font_folders
from psymeter.reports.layout import Node
from psymeter.reports.wording import excerpt, listed
from psymeter.text import count

MAX_TURN_LENGTH = 700
# The letters that fit across the page at a table's full type size, and those that a column's padding takes.
LINE_LETTERS, PADDING_LETTERS = 122, 2.5
# typst breaks a line at a space, a hyphen, a slash or a Chinese character. Any other long run would leave the page.
MAX_RUN = 24
_RUN = r"[^\s/\-\u200b\u2e80-\u9fff\uac00-\ud7af]"
_LONG_RUN = re.compile(f"{_RUN}{{{MAX_RUN + 1},}}")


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
    elsewhere = [f"“{node['title']}”" for node in closed]
    if transcripts[1:]:
        elsewhere.append(count(len(transcripts) - 1, "more transcript"))
    if elsewhere:
        end = next((index for index, node in enumerate(printed) if node["kind"] == "section"), len(printed))
        printed.insert(end, {"kind": "aside", "text": f"The HTML report also holds {listed(elsewhere, most=3)}."})
    return printed


def _on_paper(node: Node, folder: Path) -> Node:
    match node["kind"]:
        case "section" | "collapsible":
            return node | {"blocks": _printed(node["blocks"], folder)}
        case "figure":
            (folder / f"{node['number']}.svg").write_bytes(node["svg"])
            return {key: node[key] for key in ("kind", "number", "caption", "alt")}
        case "table":
            return node | _column_widths(node)
        case "transcript":
            return node | {"turns": [turn | {"text": excerpt(turn["text"], MAX_TURN_LENGTH)} for turn in node["turns"]]}
    return node


def _column_widths(table: Node) -> Node:
    """Share the line as a browser does: each column gets its longest word, and spare room goes where text wraps."""
    least, most = [], []
    for index, column in enumerate(table["columns"]):
        cells = [row["cells"][index] for row in table["rows"]]
        lines = {text for cell in cells for text in ("mmm" * bool(cell["mark"]) + cell["text"], cell["detail"])}
        widest = max(map(columns, lines))
        words = re.findall(f"{_RUN}{{1,{MAX_RUN}}}.?", " ".join([column["title"], *lines]))
        needed = max([widest if column["numeric"] else min(widest, 12), *map(columns, words)])
        least.append(needed + PADDING_LETTERS)
        most.append(max(needed, min(widest, 90), min(columns(column["title"]), 20)) + PADDING_LETTERS)
    wanted = sum(most) - sum(least)
    share = min(max(LINE_LETTERS - sum(least), 0) / wanted, 1) if wanted else 0
    widths = [low + share * (high - low) for low, high in zip(least, most, strict=True)]
    return {"widths": widths, "scale": min(LINE_LETTERS / sum(least), 1)}


def _breakable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _breakable(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_breakable(entry) for entry in value]
    if isinstance(value, str) and len(value) > MAX_RUN:
        return _LONG_RUN.sub(lambda run: "\u200b".join(re.findall(".{1,8}", run[0])), value)
    return value
