"""Ranks that claim no more than the intervals show."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from psymeter.analysis.verdicts import UNINTERPRETABLE
from psymeter.core.wording import NONE, is_missing


class Standing(NamedTuple):
    row: Any  # of the scores table
    ranks: tuple[int, int] | None  # the highest and lowest place that it could hold

    @property
    def rank(self) -> str:
        return NONE if self.ranks is None else "–".join(map(str, dict.fromkeys(self.ranks)))


def standings(rows: Sequence[Any]) -> list[Standing]:
    """One measure's rows from the highest score down. One stands above another only if their intervals are apart.

    A score without an interval keeps its place in the order and gets no rank. An uninterpretable one gets neither.
    """
    usable = sorted(filter(is_usable, rows), key=lambda row: -row.score)
    ranked = [row for row in usable if not is_missing(row.ci_low)]
    placed = [Standing(row, _ranks(row, ranked)) for row in usable]
    return placed + [Standing(row, None) for row in rows if not is_usable(row)]


def is_usable(row: Any) -> bool:
    return row.verdict != UNINTERPRETABLE and not is_missing(row.score)


def _ranks(row: Any, ranked: Sequence[Any]) -> tuple[int, int] | None:
    if is_missing(row.ci_low) or len(ranked) < 2:
        return None
    above = sum(other.ci_low > row.ci_high for other in ranked)
    below = sum(other.ci_high < row.ci_low for other in ranked)
    return 1 + above, len(ranked) - below
