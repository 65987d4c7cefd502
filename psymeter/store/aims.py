"""What a study set out to test: its primary measures and hypotheses, each version with its date."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import field_validator

from psymeter.files import Record
from psymeter.store.reader import StudyReader
from psymeter.store.writer import StudyWriter

_AIMS = "aims"
_LEVELS = "levels:"  # followed by a factor

Direction = Literal["higher", "lower", "differs"]


class Hypothesis(Record):
    """That a measure is higher or lower at one level of a factor than at its first; with no level, as levels rise."""

    measure: str
    factor: str | None = None  # may be left out where only one factor fits
    level: str | None = None
    direction: Direction = "differs"
    text: str = ""  # in the user's own words

    @field_validator("level", mode="before")
    @classmethod
    def _as_levels_are_named(cls, value: Any) -> Any:
        return f"{value:g}" if isinstance(value, float) else value

    @field_validator("direction", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value


class Aims(Record):
    primary: tuple[str, ...] = ()  # as instrument:scale, with those of the hypotheses among them
    hypotheses: tuple[Hypothesis, ...] = ()


@dataclass(frozen=True)
class StatedAims:
    aims: Aims
    date: str  # UTC, in ISO form
    replies_before: int  # what the study held by then; above 0, the aims may follow from the results


def read_aims(study: StudyReader) -> list[StatedAims]:
    """Every version, oldest first. The last one stands."""
    return [
        StatedAims(Aims.model_validate(note.value["aims"]), note.created, note.value["replies_before"])
        for note in study.notes()
        if note.name == _AIMS
    ]


def state_aims(study: StudyWriter, aims: Aims) -> StatedAims | None:
    """Record aims that are new or changed, and return them as recorded; None if these stand already."""
    stated = read_aims(study)
    if stated and stated[-1].aims == aims:
        return None
    replies = sum(usage.calls for usage in study.usage())
    study.set_note(_AIMS, {"aims": aims.model_dump(mode="json"), "replies_before": replies})
    return read_aims(study)[-1]


def read_levels(study: StudyReader) -> dict[str, list[str]]:
    """Each factor's levels in the order of the design, whichever of them answered first."""
    return {note.name.removeprefix(_LEVELS): note.value for note in study.notes() if note.name.startswith(_LEVELS)}


def state_levels(study: StudyWriter, factor: str, levels: list[str]) -> None:
    """A run of only some of the levels keeps the order. One that names them all sets it."""
    earlier = read_levels(study).get(factor, [])
    order = levels if set(levels) >= set(earlier) else list(dict.fromkeys([*earlier, *levels]))
    study.set_note(_LEVELS + factor, order)
