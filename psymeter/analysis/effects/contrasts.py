"""Each level against its factor's first, the trend over numbered levels, and Holm's adjustment of them all."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from psymeter.analysis.effects.estimating import Tested, slope
from psymeter.analysis.effects.layout import CaseKind, lay_out
from psymeter.analysis.effects.observations import Measured, Observation
from psymeter.analysis.populations.norms import beside_people
from psymeter.analysis.questionnaires.points import WEIGHTED
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.core.estimates import CONFIDENCE, NO_VARIANCE, holm
from psymeter.core.scores import CAUTION, OK, UNINTERPRETABLE, Estimate, MeasureKey, Score, Verdict
from psymeter.store.cells import SHAPE_PREFIX, doses

ALPHA = 1 - CONFIDENCE


class EffectOutcome(StrEnum):
    MOVED = "moved"
    NO_CLEAR_MOVE = "no clear move"
    EXPLORATORY = "exploratory"  # outside the family, so its p is not adjusted and makes no finding
    IDENTICAL = "identical"
    CONSTANT_SHIFT = "constant shift"
    TOO_FEW = "too few cases"
    UNINTERPRETABLE = "uninterpretable"


@dataclass(frozen=True, repr=False)
class Effect:
    """A level less the first level, in points; or, with no `level`, the change for each unit of the factor."""

    key: MeasureKey
    label: str
    limits: tuple[float, float]
    factor: str
    level: str | None
    against: str
    model: str | None  # None where several models are its cases
    is_one_of_several: bool  # whether the study has other models beside `model`
    case: CaseKind
    tested: Tested
    verdict: Verdict
    people_sd: float  # NaN without norms
    is_primary: bool
    p_adjusted: float = math.nan

    @property
    def estimate(self) -> Estimate:
        return self.tested.estimate

    @property
    def outcome(self) -> EffectOutcome:
        estimate = self.estimate
        if self.tested.is_doubted:
            return EffectOutcome.UNINTERPRETABLE
        if estimate.why_not and estimate.why_not.code == NO_VARIANCE:
            return (
                EffectOutcome.IDENTICAL
                if math.isclose(estimate.value, 0, abs_tol=1e-9)
                else EffectOutcome.CONSTANT_SHIFT
            )
        if not estimate.has_interval:
            return EffectOutcome.TOO_FEW
        if not self.is_primary:
            return EffectOutcome.EXPLORATORY
        return EffectOutcome.MOVED if self.p_adjusted < ALPHA else EffectOutcome.NO_CLEAR_MOVE

    @property
    def is_shaping(self) -> bool:
        return self.factor.startswith(SHAPE_PREFIX)

    @property
    def d(self) -> float:
        """In SDs of the scores between cases."""
        return self.estimate.value / self.tested.spread

    @property
    def d_people(self) -> float:
        return self.estimate.value / self.people_sd

    @property
    def share_of_scale(self) -> float:
        return self.estimate.value / ((self.limits[1] - self.limits[0]) or math.nan)

    def __repr__(self) -> str:
        return f"Effect({self.key.name}, {self.factor}={self.level or 'trend'}, {self.estimate!r}, {self.outcome})"


def effects_on(measure: Measured, primary: Collection[str], *, model: str | None = None) -> Iterator[Effect]:
    """Over all its models, or in one. With no `primary` measures, the headline scales are."""
    score = measure.score
    is_primary = score.key.name.casefold() in map(str.casefold, primary) if primary else score.headline
    people_sd, span = _people_sd(score), score.possible[1] - score.possible[0]
    several = len({each.score.model for each in measure.observations}) > 1
    for factor, levels in measure.factors.items():
        own = [each for each in measure.observations if factor in each.levels and model in (None, each.score.model)]
        if len({each.levels[factor] for each in own}) < 2:
            continue
        layout = lay_out(own, factor, levels)
        tests: dict[str | None, Tested] = {}
        for column, level in enumerate(levels[1:], 1):
            tested = slope(layout, [0, column], [0, 1])
            tests[level] = replace(tested, estimate=tested.estimate.within(-span, span))
        if numbers := doses(levels):
            tests[None] = slope(layout, list(range(len(levels))), numbers)
        for name, tested in tests.items():
            met = [each for each in own if name is None or each.levels[factor] in (levels[0], name)]
            yield Effect(
                key=measure.key,
                label=score.label,
                limits=score.limits,
                factor=factor,
                level=name,
                against=levels[0],
                model=None if layout.case is CaseKind.MODEL else own[0].score.model,
                is_one_of_several=layout.case is not CaseKind.MODEL and several,
                case=layout.case,
                tested=tested,
                verdict=_verdict(met, tested),
                people_sd=people_sd,
                is_primary=is_primary,
            )


def adjusted(effects: Sequence[Effect]) -> list[Effect]:
    """One family: every test on a primary measure. So at most 5% of studies with no effect hold a finding."""
    family = [at for at, effect in enumerate(effects) if effect.is_primary and effect.estimate.has_interval]
    adjusted = dict(zip(family, holm(np.array([effects[at].tested.p for at in family])).tolist(), strict=True))
    return [replace(effect, p_adjusted=adjusted[at]) if at in adjusted else effect for at, effect in enumerate(effects)]


def _verdict(observations: Sequence[Observation], tested: Tested) -> Verdict:
    if tested.is_doubted:
        return UNINTERPRETABLE
    doubts = [each.score.verdict != OK for each in observations if not each.is_doubted]
    return CAUTION if tested.left_out or 2 * sum(doubts) >= len(doubts) else OK


def _people_sd(score: Score) -> float:
    if not isinstance(score, SheetScore) or score.kind != "questionnaire" or score.key.scoring == WEIGHTED:
        return math.nan
    people = beside_people(np.zeros(1), score.sheet.instrument, score.key.scale)
    return people.sd if people else math.nan
