"""The two PDFs. typst gets a fixed template and the content as JSON, so no text is ever read as markup."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from psymeter.core.drawing.fonts import font_folders
from psymeter.reports.layout import Node, Place, find
from psymeter.reports.paper import on_paper, printed
from psymeter.reports.widths import MAX_RUN, UNBROKEN

_LONG_RUN = re.compile(f"{UNBROKEN}{{{MAX_RUN + 1},}}")


class Printer:
    def __init__(self, folder: Path, system_fonts: bool) -> None:
        self._folder = folder
        template = folder / "report.typ"
        template.write_bytes((files("psymeter.reports") / "templates" / "report.typ").read_bytes())
        fonts: list[Any] = [str(path) for path in font_folders()]
        self._compiler = typst.Compiler(str(template), font_paths=fonts, ignore_system_fonts=not system_fonts)

    def pdf(self, document: Node, place: Place) -> bytes:
        """The main report, or the supplement."""
        heading = {"title": document["title"], "subtitle": document["subtitle"]}
        self._write({"job": place, **heading, "blocks": printed(document, place)})
        pdf = self._compiler.compile(format="pdf")
        assert isinstance(pdf, bytes)
        return pdf

    def heights(self, blocks: Sequence[Node]) -> list[float]:
        """What each would take of a page, in points."""
        self._write({"job": "measure", "title": "", "blocks": [on_paper(block, Place.MAIN) for block in blocks]})
        return json.loads(self._compiler.query("<heights>", field="value", one=True))

    def _write(self, content: Node) -> None:
        for figure in find(content, "figure"):
            (self._folder / f"{figure['number']}.svg").write_bytes(figure.pop("svg"))
        (self._folder / "report.json").write_text(json.dumps(_breakable(content)), encoding="utf-8")


@contextmanager
def open_printer(*, system_fonts: bool = True) -> Iterator[Printer]:
    """`system_fonts` lets the machine's fonts supply any script that those installed with psymeter lack."""
    with TemporaryDirectory() as folder:
        yield Printer(Path(folder), system_fonts)


def _breakable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _breakable(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_breakable(entry) for entry in value]
    if isinstance(value, str) and len(value) > MAX_RUN:
        return _LONG_RUN.sub(lambda run: "\u200b".join(re.findall(".{1,8}", run[0])), value)
    return value
