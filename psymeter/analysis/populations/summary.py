"""A population's score on each measure: one record, however many personas it has."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from psymeter.analysis.populations.norms import BesidePeople, beside_people
from psymeter.analysis.questionnaires.points import WEIGHTED
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.validity.answers import ScaleAnswer
from psymeter.analysis.validity.assessment import Assessment
from psymeter.analysis.verdicts.rules import Evidence, apply_rules
from psymeter.core.estimates import mean_estimate, mean_of_known
from psymeter.core.scores import MeasureKey, Score
from psymeter.models.spec import Subject
from psymeter.store.cells import Population


@dataclass(frozen=True, repr=False, kw_only=True)
class PopulationScore(Score):
    """`subject` is the population's name. Its cases are personas: `estimate` is their mean, and `runs` their number."""

    members: tuple[Score, ...] = field(compare=False)
    sd: float
    people: BesidePeople | None  # None without norms, and for weighted scores, which are never set beside them
    answer: ScaleAnswer | None  # None but for a questionnaire's scale

    @property
    def values(self) -> np.ndarray:
        """The score of each persona that has one."""
        return _known(self.members)

    @property
    def verdicts(self) -> Counter[str]:
        """How many personas have each."""
        return Counter(member.verdict for member in self.members)


def summarise(
    population: Population,
    scores: Iterable[Score],
    assessments: Iterable[Assessment],
    subjects: Mapping[str, Subject],
) -> Iterator[PopulationScore]:
    """From the scores of its members, and the assessments of its questionnaires."""
    answers = {each.sample.key(scale): answer for each in assessments for scale, answer in each.answers.items()}
    measures: dict[MeasureKey, list[Score]] = {}
    for score in scores:
        measures.setdefault(score.key, []).append(score)
    for key, members in measures.items():
        personas = [subjects[member.subject].persona or member.subject for member in members]
        yield apply_rules("population", Evidence(_summary(population, members, personas, answers.get(key))))


def _summary(
    population: Population, members: Sequence[Score], personas: Sequence[str], answer: ScaleAnswer | None
) -> PopulationScore:
    first, values = members[0], _known(members)
    people = None
    if isinstance(first, SheetScore) and first.kind == "questionnaire" and first.key.scoring != WEIGHTED:
        people = beside_people(values, first.sheet.instrument, first.key.scale)
    named = list(zip(personas, members, strict=True))
    return PopulationScore(
        subject=population.name,
        model=population.model,
        key=first.key,
        estimate=mean_estimate(values.tolist(), *first.possible),
        findings=(),
        kind=first.kind,
        label=first.label,
        limits=first.limits,
        can_go_lower=first.can_go_lower,
        runs=len(values),
        coverage=float(np.mean([member.coverage for member in members])),
        headline=first.headline,
        better=first.better,
        by_case={persona: member.estimate.value for persona, member in named},
        violations=tuple(persona for persona, member in named if member.violations),
        silent=tuple(persona for persona, member in named if member.silent),
        blind=float(mean_of_known(np.array([member.blind for member in members]))),
        members=tuple(members),
        sd=float(values.std(ddof=1)) if len(values) > 1 else math.nan,
        people=people,
        answer=answer,
    )


def _known(members: Sequence[Score]) -> np.ndarray:
    values = np.array([member.estimate.value for member in members])
    return values[~np.isnan(values)]
