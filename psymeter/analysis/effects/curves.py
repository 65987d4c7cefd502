"""Each model's mean score at each level of a numbered factor, as for drift over a conversation."""

import math
from statistics import fmean

from psymeter.analysis.effects.observations import Measured


def level_means(measure: Measured, factor: str) -> dict[str, dict[float, float]]:
    """By model, then by level. Uninterpretable scores are left out."""
    scores: dict[str, dict[float, list[float]]] = {}
    for each in measure.observations:
        value = each.score.estimate.value
        if factor in each.levels and not each.is_doubted and not math.isnan(value):
            scores.setdefault(each.score.model, {}).setdefault(float(each.levels[factor]), []).append(value)
    return {model: {level: fmean(values) for level, values in own.items()} for model, own in scores.items()}
