"""What became of a reply."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    ANSWERED = "answered"
    REFUSED = "refused"
    AMBIGUOUS = "ambiguous"
    OFF_SCALE = "off_scale"
    CUT_OFF = "cut_off"
    FILTERED = "filtered"
    EMPTY = "empty"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Answer:
    """`index` points into the options as they were given, and is None unless the outcome is `ANSWERED`."""

    index: int | None
    outcome: Outcome
