"""The reference tables, with the source and date of each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Reference:
    name: str
    source: str
    date: str
    caution: str
    # What each measure was worked out from, where two have something in common.
    parts: Mapping[str, frozenset[str]] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return _FOLDER / f"{self.name}.csv"

    def describe(self) -> str:
        return f"{self.name} is from {self.source} ({self.date}). {self.caution}"


def _heartbench_parts() -> dict[str, frozenset[str]]:
    """The total is the mean of the abilities, and the hard cases are among those that score each ability."""
    scales = pd.read_csv(_FOLDER / "heartbench.csv", nrows=0).columns.drop(["model", "overall"])
    parts = {scale: frozenset({f"heartbench {scale.removeprefix('hard.')}"}) for scale in scales}
    return parts | {"overall": frozenset().union(*parts.values())}


def _sage(date: str, commit: str) -> Reference:
    return Reference(
        f"sage-{date}",
        f"the SAGE leaderboard, github.com/Tencent/digitalhuman at {commit}; arXiv:2505.02847",
        date,
        "Each score is a mean of 100 dialogues, with a standard error of 3 to 4 points.",
        dict.fromkeys(("sentient_score", "success", "failure"), frozenset({"sage dialogues"})),
    )


REFERENCES = {
    reference.name: reference
    for reference in (
        Reference(
            "heartbench",
            "the HeartBench leaderboard and report, github.com/inclusionAI/HeartBench at 6c79c08; arXiv:2512.21849",
            "2025-12",
            "The abilities were read off the report's Figures 4 and 5.",
            _heartbench_parts(),
        ),
        _sage("2025-05-09", "dab5721"),
        _sage("2025-06-09", "4a81ac3"),
        Reference(
            "embench",
            "EmBench's published table",
            "2024",
            "Its SQ, published as SQ-R, is the original SQ; its IRI appears to be a mean of items scored 1 to 5; "
            "and some of its AEQr ratios do not follow from its EQ and SQ.",
        ),
    )
}
# A short name keeps its table when a later one is added, so that a script keeps its result.
_SHORT_NAMES = {"sage": "sage-2025-06-09"}


def find_reference(name: str) -> Reference | None:
    name = name.casefold().replace("_", "-")
    return REFERENCES.get(_SHORT_NAMES.get(name, name))
