"""A score for each scale of each ability test, with its interval over scenes."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from psymeter.administer.ability.responses import ExamSheet
from psymeter.administer.answers import PENDING
from psymeter.analysis.ability.blind import best_blind
from psymeter.analysis.ability.marks import item_marks, known_mean
from psymeter.analysis.ability.record import AbilityScore
from psymeter.analysis.questionnaires.placement import placement_columns
from psymeter.analysis.questionnaires.points import WEIGHTED, Scoring, applied_scoring
from psymeter.analysis.questionnaires.scales import scale_label
from psymeter.analysis.verdicts.abilities import AbilityEvidence
from psymeter.analysis.verdicts.rules import apply_rules
from psymeter.core.estimates import mean_estimate, share_estimate, unscored
from psymeter.core.scores import UNINTERPRETABLE, Estimate, MeasureKey
from psymeter.instruments.ability.schema import Problem
from psymeter.instruments.items import TOTAL


def ability_scores(sheets: Iterable[ExamSheet], *, scoring: Scoring = "likeliest") -> list[AbilityScore]:
    return [score for sheet in sheets for score in _judged(sheet, scoring)]


def _judged(sheet: ExamSheet, scoring: Scoring) -> Iterator[AbilityScore]:
    """The total comes first, as it speaks for its parts."""
    read_as = applied_scoring(scoring, is_weighed=sheet.is_weighed)
    marks, total = item_marks(sheet, weighted=read_as == WEIGHTED), None
    for scale in sorted(sheet.test.scale_problems, key=lambda scale: scale != TOTAL):
        if sheet.problems(scale):
            score = apply_rules("ability", AbilityEvidence(_score(sheet, scale, read_as, marks), total))
            score = _placed(score)
            total = score if scale == TOTAL else total
            yield score


def _score(sheet: ExamSheet, scale: str, scoring: str, marks: Mapping[str, float]) -> AbilityScore:
    test, problems = sheet.test, sheet.problems(scale)
    perfect = test.perfect(scale)
    responses = [response for problem in problems for response in sheet.responses[problem.id]]
    scenes: dict[str, list[float]] = {}
    for problem in problems:
        scenes.setdefault(problem.case, []).append(marks[problem.id])
    is_scored = any(response.has_answer for response in responses) and _has_enough(sheet, problems, marks)
    estimate = _estimate(sheet, scenes, perfect) if is_scored else unscored()
    blind = best_blind(sheet.exam, problems, sheet.runs)
    return AbilityScore(
        subject=sheet.subject,
        model=sheet.model,
        key=MeasureKey(test.id, sheet.form, "item", scoring, "", "", scale),
        estimate=estimate,
        findings=(),
        kind="ability",
        label=scale_label(test, scale),
        limits=(0, perfect),
        can_go_lower=not sheet.exam.is_choice,
        runs=len({response.run for response in responses if response.has_answer}),
        coverage=sum(response.has_answer for response in responses) / len(responses),
        headline=scale == TOTAL or TOTAL not in test.scale_problems,
        better="higher",
        by_case=_by_scene(scenes, perfect) if is_scored else dict.fromkeys(scenes, math.nan),
        blind=perfect * blind.share,
        sheet=sheet,
        marks={problem.id: perfect * marks[problem.id] for problem in problems},
        blind_how=blind.how,
    )


def _placed(score: AbilityScore) -> AbilityScore:
    """Among the people whose norms a user's own test has."""
    if score.sheet.test.is_published or score.verdict == UNINTERPRETABLE or score.key.scoring == WEIGHTED:
        return score
    return replace(score, columns=placement_columns(score.sheet.test, score.key.scale, score.estimate.value))


def _has_enough(sheet: ExamSheet, problems: Sequence[Problem], marks: Mapping[str, float]) -> bool:
    asked = [one for one in problems if any(response.outcome != PENDING for response in sheet.responses[one.id])]
    marked = sum(not math.isnan(marks[problem.id]) for problem in asked)
    return marked > 0 and marked >= sheet.exam.marking.readable_floor * len(asked)


def _by_scene(scenes: Mapping[str, Sequence[float]], perfect: float) -> dict[str, float]:
    """Each scene's mean mark, drawn away from the total in proportion to its number of items.

    So their plain mean is the total over items, and their spread gives its cluster-robust standard error. Subjects are
    then compared scene by scene, as on any benchmark. Where all scenes have as many items, these are their own marks.
    """
    means, sizes = _means_and_sizes(scenes)
    total = np.average(means[sizes > 0], weights=sizes[sizes > 0])
    parts = means + (means - total) * (sizes / sizes[sizes > 0].mean() - 1)
    return dict(zip(scenes, (perfect * parts).tolist(), strict=True))


def _estimate(sheet: ExamSheet, scenes: Mapping[str, Sequence[float]], perfect: float) -> Estimate:
    means, sizes = _means_and_sizes(scenes)
    if sheet.exam.is_choice:
        return share_estimate(means.tolist(), sizes.tolist(), perfect)
    return mean_estimate(list(_by_scene(scenes, perfect).values()), math.nan, perfect)


def _means_and_sizes(scenes: Mapping[str, Sequence[float]]) -> tuple[np.ndarray, np.ndarray]:
    marks = scenes.values()
    return np.array([known_mean(own) for own in marks]), np.array([np.isfinite(own).sum() for own in marks])
