"""A table of published results, with its source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Reference:
    path: Path  # of a CSV file with a `model` column, which is named after it
    source: str
    date: str
    caution: str
    # What each measure was worked out from, where two have something in common.
    parts: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # It keeps its table when a later one is added, so that a script keeps its result.
    short_name: str = ""

    @property
    def name(self) -> str:
        return self.path.stem

    def describe(self) -> str:
        return f"{self.name} is from {self.source} ({self.date}). {self.caution}"
