"""What a report is made of. Every string is plain text: each renderer escapes it, and none reads markup in it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.figure

VERDICT_MARKS = {"ok": "●", "caution": "▲", "uninterpretable": "✕"}


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # a run-in heading, such as "Missing data."
    warning: bool = False  # set in a box


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Verbatim:
    """A prompt or a reply, with its line breaks."""

    text: str
    title: str = ""


@dataclass(frozen=True)
class References:
    entries: Sequence[str]


@dataclass(frozen=True)
class Cell:
    text: str
    verdict: str = ""  # puts that verdict's mark before the text, and greys the text if it is "uninterpretable"
    detail: str = ""  # a smaller second line, such as an interval


@dataclass(frozen=True)
class Table:
    """Columns of numbers are aligned by themselves. A first cell that repeats the one above is printed once."""

    slug: str  # names its file in an export; made safe and unique there
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""


@dataclass(frozen=True)
class Figure:
    slug: str
    caption: str
    alt: str
    draw: Callable[[], "matplotlib.figure.Figure"]  # called when it is rendered, under the report's theme


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str
    notes: Sequence[str] = ()  # set beside the turn: a judge's verdict, a simulated person's thoughts
    is_subject: bool = False


@dataclass(frozen=True)
class Transcript:
    """Opens on a click in HTML. Of those that share a section or a collapsible block, the PDF prints the first."""

    title: str
    turns: Sequence[Turn]
    summary: str = ""  # shown beside the title while it is closed
    notes: Sequence[str] = ()  # on the whole dialogue, after its last turn


@dataclass(frozen=True)
class Collapsible:
    """Closed at first in HTML. The PDF prints it in full or, without `in_pdf`, only says where it is."""

    title: str
    blocks: Sequence["Block"]
    in_pdf: bool = True


@dataclass(frozen=True)
class Section:
    """Sections nest, and are numbered by the renderers, as tables and figures are. An empty one is left out."""

    title: str
    blocks: Sequence["Block"]


Block = Section | Paragraph | Bullets | Verbatim | References | Table | Figure | Collapsible | Transcript


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    sections: Sequence[Section]  # the first is the first page


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block, nested ones included, in reading order."""
    for block in blocks:
        yield block
        if isinstance(block, Section | Collapsible):
            yield from walk(block.blocks)


def as_cell(value: str | Cell) -> Cell:
    return value if isinstance(value, Cell) else Cell(value)
