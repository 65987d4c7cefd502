"""A scale as people would have scored it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from statistics import fmean, multimode
from typing import NamedTuple

import numpy as np

from psymeter.analysis.judges.inference import Marks, corrected_share
from psymeter.core.estimates import MIN_CASES
from psymeter.core.scores import Estimate
from psymeter.dialogue.labels.points import points_of
from psymeter.dialogue.labels.record import by_point
from psymeter.dialogue.questions import Point
from psymeter.dialogue.records import Judgement, Level
from psymeter.dialogue.results import DialogueResult, Judging
from psymeter.dialogue.scales import CaseScore, Scale, as_mean, as_rate

PEOPLE = "people"
FEWEST_LABELS = 10
UNCORRECTED = "uncorrected"  # the code of the finding that gives a `Lack`

_LEFT_OUT = CaseScore(0.0, 1.0, 0.0)  # a case that is no part of a scale


class Lack(StrEnum):
    """Why a labelled scale has no corrected score."""

    NOT_DRAWN = "its labels were not drawn at random"
    OUTGROWN = "cases were added after its labels were drawn, so draw again"
    GAPS = "the drawn sheet has gaps, so fill it in from the top"
    TOO_FEW = f"it takes {FEWEST_LABELS} drawn and fully labelled cases of the subject, or else all of them"
    NOT_A_MEAN = "it is not a mean or a rate of cases"


class Correction(NamedTuple):
    estimate: Estimate | None = None
    lack: Lack | None = None


def people_scales(result: DialogueResult) -> dict[str, list[Scale]]:
    """By name, the benchmark's own scales with people in the judges' place: once for each way to break their ties."""
    if not (result.labelling.verdicts and result.judgings):
        return {}
    benchmark, scales = result.task.benchmark, dict[str, list[Scale]]()
    given = result.labelling.verdicts
    points = {case: points_of(benchmark, result.dialogues[case]) for case in given}
    for upwards in (False, True):
        verdicts = {case: _as_one_judge(points[case], labels, upwards) for case, labels in given.items()}
        replayed = {case: benchmark.replay(result.dialogues[case].case, own) for case, own in verdicts.items()}
        judging = Judging(PEOPLE, result.judgings[0].panel, False, verdicts, replayed)
        labelled = replace(result, dialogues={case: result.dialogues[case] for case in verdicts}, judgings=(judging,))
        for scale in benchmark.scales([labelled]):
            scales.setdefault(scale.name, []).append(scale)
    return scales


def correct(scale: Scale, people: Sequence[Scale]) -> Correction:
    """From this subject's own labels alone, since a judge may err differently with each subject."""
    labelling, judging = scale.result.labelling, scale.judging
    if judging is None or not people or not any(_topics(scale, own) for own in labelling.verdicts.values()):
        return Correction()
    if scale.estimator not in (as_mean, as_rate) or math.isnan(scale.limits[1] - scale.limits[0]):
        return Correction(lack=Lack.NOT_A_MEAN)
    if not labelling.draws:
        return Correction(lack=Lack.OUTGROWN if labelling.is_outgrown else Lack.NOT_DRAWN)
    judged = {case: scale.cases.get(case, _LEFT_OUT) for case in judging.verdicts}
    judged = {case: own for case, own in judged.items() if not math.isnan(own.score)}
    open_cases = {case: topics for case in judged if (topics := _topics(scale, judging.verdicts[case]))}
    given = dict(_fully_labelled(scale, people, open_cases))

    def is_drawn(case: str, topics: Iterable[str]) -> bool:
        return case in open_cases and open_cases[case] <= set(topics)

    sample = labelling.random_sample(is_drawn, given)
    drawn = {case for draw in labelling.draws for case, topics in draw.items() if is_drawn(case, topics)}
    if len(sample) < min(FEWEST_LABELS, len(open_cases)) or sum(given[case].size > 0 for case in sample) < MIN_CASES:
        lack = Lack.GAPS if len(drawn & given.keys()) > len(sample) else Lack.TOO_FEW
        return Correction(lack=lack if drawn & given.keys() or not given else Lack.NOT_DRAWN)
    share = corrected_share(
        _marks(scale, map(given.__getitem__, sample)),
        _marks(scale, map(judged.__getitem__, sample)),
        _marks(scale, map(judged.__getitem__, open_cases)),
        _marks(scale, (own for case, own in judged.items() if case not in open_cases and own.size)),
    )
    low, width = scale.limits[0], scale.limits[1] - scale.limits[0]
    value, least, most = (low + width * each for each in (share.value, share.low, share.high))
    return Correction(Estimate(value, least, most, width * share.standard_error, share.cases))


def _topics(scale: Scale, verdicts: Iterable[Judgement]) -> set[str]:
    return {verdict.topic for verdict in verdicts if not scale.topics or verdict.topic in scale.topics}


def _as_one_judge(points: Sequence[Point], labels: Iterable[Judgement], upwards: bool) -> tuple[Judgement, ...]:
    """Each sample answers every point. Ratings are spread over the samples, and other labels are put to a vote."""
    given, answers = by_point(labels), []
    for point in points:
        values: list[int] = sorted((each.value or 0 for each in given.get(point[:2], ())), reverse=upwards)
        answers.append(values if point.level is Level.RATING else multimode(values)[:1])
    return tuple(
        Judgement(
            *(point.turn, point.question, point.about),
            judge=PEOPLE,
            sample=sample,
            value=values[sample % len(values)] if values else None,
            answer="",
            reason="",
            level=point.level,
            desired=point.desired,
        )
        for sample in range(max(1, *map(len, answers)))
        for point, values in zip(points, answers, strict=True)
    )


def _fully_labelled(
    scale: Scale, people: Sequence[Scale], open_cases: Mapping[str, object]
) -> Iterator[tuple[str, CaseScore]]:
    """A failure settles a case even with questions left open, but to count such cases would lower the score."""
    judging = people[0].judging
    for case, verdicts in judging.verdicts.items() if judging else ():
        if case in open_cases and not _topics(scale, (each for each in verdicts if each.value is None)):
            ways = [own.cases.get(case, _LEFT_OUT) for own in people]
            size = fmean(way.size for way in ways)
            score = fmean(way.score * way.size for way in ways) / size if size else 0.0
            if not math.isnan(score):
                yield case, CaseScore(score, 1.0, size)


def _marks(scale: Scale, cases: Iterable[CaseScore]) -> Marks:
    scores, _, sizes = np.array(list(cases), dtype=float).reshape(-1, len(CaseScore._fields)).T
    low, high = scale.limits
    shares = np.where(sizes > 0, (scores - low) / (high - low), 0.0)
    return Marks(shares, sizes if scale.estimator is as_rate else (sizes > 0).astype(float))
