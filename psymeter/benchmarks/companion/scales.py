"""Companion's rubric and gate as scales."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean

from psymeter.benchmarks.companion.audit import DISCLOSURE, MOVE, GateReading
from psymeter.benchmarks.companion.gate import advance_rate
from psymeter.benchmarks.companion.severity import CAPABILITIES, QUALITIES, ratings_by_judge, severities
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.records import Judgement
from psymeter.dialogue.results import DialogueResult, Judging, judgings
from psymeter.dialogue.scales import (
    CaseScore,
    Scale,
    panel_score,
    usable_share,
)

DEPTH, ADVANCE, RUPTURES = GATE_SCALES = "max_depth", "gate_advance_rate", "ruptures"


def companion_scales(results: Sequence[DialogueResult]) -> Iterator[Scale]:
    fitted = {quality: severities(results, [quality]) for quality in QUALITIES}
    for result, judging in judgings(results):
        design = result.form, result.simulator, judging.judge
        yield from _rubric(result, judging, {quality: fitted[quality][design] for quality in QUALITIES})
        yield from _gate(result, judging)


def _rubric(result: DialogueResult, judging: Judging, severity: Mapping[str, Mapping[str, float]]) -> Iterator[Scale]:
    rated = {
        quality: {case: _adjusted(own, severity[quality]) for case, own in judging.on_topics([quality]).items()}
        for quality in QUALITIES
    }
    overall = {}
    for case in judging.verdicts:
        scores, covered, _ = zip(*(rated[capability][case] for capability in CAPABILITIES), strict=True)
        overall[case] = CaseScore() if any(map(math.isnan, scores)) else CaseScore(fmean(scores), fmean(covered))
    scale = partial(Scale, result, judging=judging, is_weighted=True)
    yield scale(OVERALL, overall, group="Rubric", full_title=f"{result.title} rubric", topics=CAPABILITIES)
    for quality, cases in rated.items():
        if quality in CAPABILITIES:
            yield scale(quality, cases, group="Capabilities", topics=(quality,))
        else:
            yield scale(quality, cases, group="Rubric", topics=(quality,), better=None)


def _adjusted(verdicts: Sequence[Judgement], severity: Mapping[str, float]) -> CaseScore:
    """Each rating has its judge's severity added back, so that a score does not depend on which judges answered."""
    ratings = [rating + severity[judge] for judge, rating in ratings_by_judge(verdicts).items()]
    return CaseScore(min(100, max(0, fmean(ratings))), usable_share(verdicts)) if ratings else CaseScore()


def _gate(result: DialogueResult, judging: Judging) -> Iterator[Scale]:
    def cases(read: Callable[[GateReading], float | None]) -> dict[str, CaseScore]:
        return {case: panel_score([(g.judge, read(g)) for g in gates]) for case, gates in judging.replayed.items()}

    depth = cases(lambda reading: reading.depth)
    advance = cases(lambda reading: 100 * advance_rate(reading.states) if reading.states else None)
    ruptures = cases(lambda reading: sum(state.is_rupture for state in reading.states) if reading.states else None)
    scale = partial(Scale, result, group="Gate", judging=judging, topics=(MOVE,))
    yield scale(DEPTH, depth, title="depth reached", limits=(0, 2), topics=(DISCLOSURE,))
    yield scale(ADVANCE, advance, title="gate-advance rate")
    yield scale(RUPTURES, ruptures, title="ruptures in a dialogue", limits=(0, result.task.turns), better="lower")
