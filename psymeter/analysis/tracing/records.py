"""What lies behind a score, as it was asked, answered and judged."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from psymeter.core.scores import Score
from psymeter.core.text import count


class TracedLine(NamedTuple):
    role: str  # one of the constants below
    speaker: str  # as a reader knows it: "Person", "Run 1", a judge's name
    text: str


CONTEXT = "context"  # background, and turns that the subject did not write
ASKED = "asked"
REPLY = "reply"
JUDGED = "judged"


@dataclass(frozen=True)
class Exhibit:
    """One case or one item."""

    name: str  # the case's id, or the item's number
    value: float  # the case's score, or the item's mean points; NaN where it has none
    remark: str
    lines: tuple[TracedLine, ...]


@dataclass(frozen=True)
class Trace:
    score: Score
    setting: tuple[TracedLine, ...]  # what all its exhibits share
    exhibits: tuple[Exhibit, ...]
    total: int  # cases or items, shown or not
    noun: str  # "case" or "item"


@dataclass(frozen=True, repr=False)
class Traces:
    traces: tuple[Trace, ...]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each case or item."""
        roles = {"context": CONTEXT, "asked": ASKED, "replies": REPLY, "judgements": JUDGED}
        rows = [
            (
                *(trace.score.subject, trace.score.key.name, exhibit.name, exhibit.value, exhibit.remark),
                *(_joined(exhibit.lines, role) for role in roles.values()),
            )
            for trace in self.traces
            for exhibit in trace.exhibits
        ]
        return pd.DataFrame(rows, columns=["subject", "measure", "case", "score", "remark", *roles])

    def __repr__(self) -> str:
        return f"Traces({count(len(self.traces), 'score')})"


def _joined(lines: tuple[TracedLine, ...], role: str) -> str:
    own = [line for line in lines if line.role == role]
    if len(own) == 1 and role in (ASKED, REPLY):
        return own[0].text
    return "\n".join(f"{line.speaker}: {line.text}" for line in own)
