"""What an ability test holds. A study keeps a copy."""

from functools import cached_property
from string import ascii_uppercase
from typing import Literal

from psymeter.files import Record
from psymeter.instruments.items import TOTAL
from psymeter.instruments.schema import Norm, ScaleDefinition


class ProblemQuestion(Record):
    text: str  # what is asked about the scene; in a test of intensities, the emotion
    options: tuple[str, ...]
    key: int  # the right option, or the reference intensity, counted from 0

    @property
    def is_lettered(self) -> bool:
        """Whether the options are only letters, which point into the item's own text and so cannot be moved."""
        return "".join(self.options).upper() == ascii_uppercase[: len(self.options)]


class Problem(Record):
    """One item: a scene, and the questions about it that are marked together."""

    id: str
    scene: str
    questions: tuple[ProblemQuestion, ...]
    scales: tuple[str, ...] = (TOTAL,)
    case: str  # items that share a scene share a case, as they are not independent
    strata: tuple[str, ...] = ()  # what a sample is balanced on


class AbilitySummary(Record):
    """What is known of a test before its items are at hand."""

    id: str
    name: str
    short_name: str | None = None
    description: str = ""
    marking: Literal["choice", "intensity"] = "choice"
    unit: Literal["percent", "sum", "mean"] = "percent"
    scales: dict[str, ScaleDefinition] = {}
    citations: tuple[str, ...] = ()
    terms: str = ""
    notes: tuple[str, ...] = ()  # choices and departures that a report must state

    @property
    def label(self) -> str:
        return self.short_name or self.name

    def scale_name(self, scale: str) -> str:
        return self.scales.get(scale, ScaleDefinition()).name or scale


class AbilityTest(AbilitySummary):
    form: str
    language: str | None = None
    instruction: str = ""  # the user's own, which stands before each item
    problems: tuple[Problem, ...]
    norms: tuple[Norm, ...] = ()
    is_published: bool = False

    @cached_property
    def scale_problems(self) -> dict[str, tuple[Problem, ...]]:
        """Described scales come first."""
        names = dict.fromkeys([*self.scales, *(scale for problem in self.problems for scale in problem.scales)])
        return {name: tuple(problem for problem in self.problems if name in problem.scales) for name in names}

    def perfect(self, scale: str) -> float:
        """The score of one who gets every item right."""
        return {"percent": 100, "sum": len(self.scale_problems[scale]), "mean": 1}[self.unit]
