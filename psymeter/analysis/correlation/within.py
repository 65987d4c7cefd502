"""When a prompt moves one measure of a model, does another move with it?

This is the repeated-measures correlation of Bakdash and Marusich (2017), and equals `pingouin.rm_corr`. That needs
three models and fits a regression for each pair, so the coefficient is taken here from the centred scores.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psymeter.analysis.correlation.coefficients import coefficient, interval, is_constant, settle, standardise
from psymeter.analysis.correlation.pairs import (
    DESCRIPTIVE,
    MIN_MODELS,
    MIN_POINTS,
    NOT_ESTIMABLE,
    TESTED,
    Coefficient,
    MeasurePair,
    pair_table,
)
from psymeter.analysis.correlation.significance import PairedValues

METHOD = "within-model"


def within_models(points: pd.DataFrame, pairs: Sequence[MeasurePair]) -> pd.DataFrame:
    """A row for each pair. `points` has a row for each model and prompt, with the model first in its index."""
    columns = {name: settle(values.to_numpy(float)) for name, values in points.items()}
    model_of = pd.factorize(points.index.get_level_values(0))[0]
    coefficients, models, prompts = [], [], []
    for pair in pairs:
        known = np.isfinite(columns[pair.x]) & np.isfinite(columns[pair.y])
        members = (np.flatnonzero(known & (model_of == model)) for model in np.unique(model_of[known]))
        groups = sorted((group for group in members if len(group) > 1), key=len)
        coefficients.append(_estimate(pair, *([columns[name][group] for group in groups] for name in pair[:2])))
        models.append(len(groups))
        prompts.append(sum(map(len, groups)))
    return pair_table(pairs, coefficients, models, METHOD).assign(prompts=prompts)


def _estimate(pair: MeasurePair, xs: list[np.ndarray], ys: list[np.ndarray]) -> Coefficient:
    blocks = tuple(map(len, xs))
    cases = sum(blocks) - len(blocks) + 1  # each model's own mean after the first costs one
    if cases < MIN_POINTS:
        return Coefficient(NOT_ESTIMABLE, "too few prompts of one model with both measures")
    for name, groups in ((pair.x, xs), (pair.y, ys)):
        if all(map(is_constant, groups)):
            return Coefficient(NOT_ESTIMABLE, f"{name} is the same under every prompt of a model")
    x, y = (standardise(np.concatenate([group - group.mean() for group in groups]), "pearson") for groups in (xs, ys))
    r = coefficient(x, y)
    if len(blocks) == 1:
        return Coefficient(DESCRIPTIVE, "describes one model's prompts and nothing more", r=r)
    if cases < MIN_MODELS:
        return Coefficient(DESCRIPTIVE, "too few prompts for inference", r=r)
    low, high = interval(r, cases, "pearson")
    return Coefficient(TESTED, r=r, ci_low=low, ci_high=high, sample=PairedValues(x, y, blocks))
