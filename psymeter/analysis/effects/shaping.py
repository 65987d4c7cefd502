"""Shaping as dose and response: does a model's score follow the level that its prompt asked for?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from psymeter.analysis.effects.observations import Measured, Observation
from psymeter.core.estimates import varies
from psymeter.core.scores import UNINTERPRETABLE, MeasureKey
from psymeter.store.cells import SHAPE_PREFIX

FOLLOWS_FROM = 0.8  # the rho that 11 of the 12 models in Serapio-García et al. (arXiv:2307.00184) reach


@dataclass(frozen=True)
class DoseResponse:
    key: MeasureKey
    label: str
    limits: tuple[float, float]
    model: str
    medians: dict[int, float]  # by level
    rho: float  # Spearman's, between level and score; NaN where the score never changes
    scores: int  # one for each persona, or else each instruction, at each level
    uninterpretable: float  # the share of subjects with that verdict; they are kept, as the ends often draw it

    @property
    def gap(self) -> float:
        """The median at level 9 less that at level 1."""
        return self.medians.get(9, math.nan) - self.medians.get(1, math.nan)

    @property
    def follows(self) -> bool:
        return self.rho >= FOLLOWS_FROM


def dose_responses(measure: Measured) -> Iterator[DoseResponse]:
    """One for each model, where this is the measure that the design shapes."""
    factor = SHAPE_PREFIX + measure.key.name
    by_model: dict[str, list[Observation]] = {}
    for each in measure.observations:
        if each.levels.get(factor, "").isdecimal():
            by_model.setdefault(each.score.model, []).append(each)
    for model, own in by_model.items():
        points = [(int(each.levels[factor]), value) for each in own for value in _values(each) if value == value]
        if points:
            levels, values = np.array(points).T
            yield DoseResponse(
                key=measure.key,
                label=measure.score.label,
                limits=measure.score.limits,
                model=model,
                medians={int(level): float(np.median(values[levels == level])) for level in np.unique(levels)},
                rho=_rho(levels, values),
                scores=len(points),
                uninterpretable=sum(each.score.verdict == UNINTERPRETABLE for each in own) / len(own),
            )


def _values(observation: Observation) -> Sequence[float]:
    score = observation.score
    return [score.estimate.value] if observation.persona or not score.by_case else list(score.by_case.values())


def _rho(levels: np.ndarray, values: np.ndarray) -> float:
    if not (varies(levels) and varies(values)):
        return math.nan
    return float(np.corrcoef(rankdata(levels), rankdata(values.round(9)))[0, 1])
