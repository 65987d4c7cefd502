"""Which subjects form a population, and their answers as a sample of respondents."""

import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from psymeter.analysis.questionnaires.points import Scoring, sheet_points
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.validity.sample import Sample
from psymeter.core.estimates import mean_of_known
from psymeter.core.scores import UNINTERPRETABLE, Score
from psymeter.models.spec import Subject
from psymeter.store.cells import Population, cell_name, populations
from psymeter.store.records import distinct

# Fewer subjects of one model are more likely prompts to choose between than personas.
MANY_SUBJECTS = 61


def find_populations(subjects: Mapping[str, Subject], *, many: int = MANY_SUBJECTS) -> list[Population]:
    """Those of a study's personas, and any `many` subjects that differ only in name and system prompt."""
    groups: dict[str, list[str]] = {}
    for label, subject in subjects.items():
        if subject.persona is None:
            settings = subject.model_dump(mode="json", include={"model", "temperature", "params", "context", "factors"})
            groups.setdefault(json.dumps(settings, sort_keys=True), []).append(label)
    declared = populations(subjects)
    named = [(subjects[labels[0]], tuple(labels)) for labels in groups.values() if len(labels) >= many]
    names = distinct(
        [*(each.name for each in declared), *(cell_name(first.model, first.factors) for first, _ in named)]
    )
    return declared + [
        Population(name, first.model, first.factors, labels)
        for name, (first, labels) in zip(names[len(declared) :], named, strict=True)
    ]


def population_samples(population: Population, scores: Iterable[Score], scoring: Scoring) -> list[Sample]:
    """A sample for each questionnaire that the members took. A persona's mean answers are one respondent.

    Forced choices are passed over: what one scale gains another loses, so their correlations mean nothing.
    """
    taken: dict[tuple[str, ...], list[SheetScore]] = {}
    for score in scores:
        if isinstance(score, SheetScore) and score.kind == "questionnaire" and not _is_forced(score):
            taken.setdefault(score.key._replace(scale=""), []).append(score)
    return [_sample(population, own, scoring) for own in taken.values()]


def _is_forced(score: SheetScore) -> bool:
    return score.sheet.instrument.has_forced_choice


def _sample(population: Population, scores: Sequence[SheetScore], scoring: Scoring) -> Sample:
    sheets, first = {score.subject: score.sheet for score in scores}, scores[0]
    unread: dict[str, list[bool]] = {}
    for score in scores:
        if score.runs:
            unread.setdefault(score.key.scale, []).append(score.verdict == UNINTERPRETABLE)
    return Sample(
        name=population.name,
        model=population.model,
        instrument=first.sheet.instrument,
        respondents=[sheet.persona or label for label, sheet in sheets.items()],
        points=np.array([mean_of_known(sheet_points(sheet, scoring)) for sheet in sheets.values()]),
        form=first.key.form,
        mode=first.key.mode,
        scoring=first.key.scoring,
        cell=population.factors,
        uninterpretable=frozenset(scale for scale, flags in unread.items() if np.mean(flags) > 0.5),
    )
