"""A score that keeps the answers and marks behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from psymeter.administer.ability.responses import ExamSheet, Response
from psymeter.core.scores import Score
from psymeter.instruments.ability.schema import Problem


@dataclass(frozen=True, repr=False, kw_only=True)
class AbilityScore(Score):
    sheet: ExamSheet = field(compare=False)
    marks: Mapping[str, float] = field(compare=False)  # by item id, in the score's own unit; NaN where there is none
    blind_how: str  # the reply that gets the blind score

    @cached_property
    def problems(self) -> list[Problem]:
        return self.sheet.problems(self.key.scale)

    @cached_property
    def responses(self) -> list[Response]:
        return [response for problem in self.problems for response in self.sheet.responses[problem.id]]
