"""Scores in the groups that a report shows together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from psymeter.core.scores import UNINTERPRETABLE, MeasureKey, Score
from psymeter.core.wording import is_missing

_QUALIFIERS = {"form": "{} form", "mode": "{} mode", "judge": "judged by {}", "simulator": "simulated by {}"}


@dataclass(frozen=True)
class Board:
    """Every subject's score on one measure. Written and weighed answers stand side by side, but are never ranked."""

    title: str  # which no other board of the study has
    scores: Sequence[Score]
    short_title: str = ""  # under its instrument's heading

    @property
    def first(self) -> Score:
        """For what all its scores share, such as the scale's limits."""
        return self.scores[0]

    @property
    def usable(self) -> list[Score]:
        return list(filter(is_usable, self.scores))

    @property
    def blind(self) -> list[float]:
        return sorted({score.blind for score in self.scores if not is_missing(score.blind)})


@dataclass(frozen=True)
class Sitting:
    """One instrument or benchmark under one set of conditions, with every subject that met it."""

    title: str
    boards: Sequence[Board]

    @property
    def scores(self) -> list[Score]:
        return [score for board in self.boards for score in board.scores]

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(score.subject for score in self.scores))

    @property
    def headlines(self) -> list[Board]:
        return [board for board in self.boards if board.first.headline] or list(self.boards[:1])


def is_usable(score: Score) -> bool:
    return score.verdict != UNINTERPRETABLE and not is_missing(score.estimate.value)


def boards_of(scores: Iterable[Score]) -> list[Board]:
    """In the order in which the measures first appear, each instrument's together."""
    groups: dict[MeasureKey, list[Score]] = {}
    for score in scores:
        groups.setdefault(score.key._replace(scoring=""), []).append(score)
    alike: dict[str, list[MeasureKey]] = {}
    for key, own in groups.items():
        alike.setdefault(own[0].label, []).append(key)
    instruments = list(dict.fromkeys(key.instrument for key in groups))
    ordered = sorted(groups.items(), key=lambda group: instruments.index(group[0].instrument))
    return [Board(qualified(own[0].label, key, alike[own[0].label]), own) for key, own in ordered]


def qualified(title: str, key: MeasureKey, alike: Sequence[MeasureKey]) -> str:
    """The title, with whatever sets this measure apart from the others that have it."""
    differing = [name for name in key._fields if len({getattr(other, name) for other in alike}) > 1]
    parts = [_QUALIFIERS.get(name, "{}").format(getattr(key, name)) for name in differing if getattr(key, name)]
    return f"{title} ({', '.join(parts)})" if parts else title


def at_value(scores: Iterable[Score], value: float) -> list[Score]:
    """Those that tie at a value, to within the error of the arithmetic."""
    return [score for score in scores if abs(score.estimate.value - value) < 1e-9]
