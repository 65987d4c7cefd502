"""Internal consistency, which needs respondents who differ: people or subjects, never one subject's repeats."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.columns import NOT_ESTIMABLE
from psymeter.analysis.questionnaires.points import Scoring, sheet_points
from psymeter.analysis.questionnaires.scores import sheet_scores
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.core.estimates import CONFIDENCE, mean_of_known, varies
from psymeter.core.scores import UNINTERPRETABLE

MIN_RESPONDENTS = 3
SUBJECT_COLUMNS = [
    *("instrument", "form", "mode", "scoring", "scale", "label"),
    *("subjects", "models", "left_out", "items", "alpha", "ci_low", "ci_high", "omega", "note", "item_total"),
]


@dataclass(frozen=True)
class Consistency:
    """Figures that cannot be estimated are NaN, and `note` says why."""

    respondents: int  # those with every item
    items: int
    item_total: pd.Series  # each item's correlation with the sum of the others
    alpha: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    omega: float = math.nan
    note: str = ""


def internal_consistency(points: pd.DataFrame) -> Consistency:
    """Cronbach's alpha with Feldt's interval, McDonald's omega and corrected item-total correlations.

    `points` has a row for each respondent and a column for each item of one scale, already keyed. Respondents with a
    missing item are left out. Omega is the total of a one-factor model fitted by principal axes.
    """
    complete = points.dropna().astype(float)
    respondents, items = complete.shape
    if why := _obstacle(complete):
        return Consistency(respondents, items, pd.Series(math.nan, index=points.columns), note=NOT_ESTIMABLE + why)
    import pingouin

    alpha = float(pingouin.cronbach_alpha(complete.set_axis(range(items), axis=1))[0])
    # pingouin rounds its interval to three places.
    tails = np.array([1 + CONFIDENCE, 1 - CONFIDENCE]) / 2
    low, high = 1 - (1 - alpha) * fdtri(respondents - 1, (respondents - 1) * (items - 1), tails)
    values = complete.to_numpy()
    item_total = pd.Series([_correlation(item, values.sum(axis=1) - item) for item in values.T], index=points.columns)
    return Consistency(respondents, items, item_total, alpha, float(low), float(high), *_omega(values))


def subject_consistency(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> pd.DataFrame:
    """A row for each scale, with each subject's mean over its runs as one respondent.

    Uninterpretable subjects are `left_out`: a shared habit would pass for a shared trait. `item_total` maps each item's
    number to its corrected correlation, where it has one.
    """
    scales: dict[tuple[str, ...], list[SheetScore]] = {}
    for measure in sheet_scores(sheets, scoring=scoring):
        if measure.kind == "questionnaire":
            names = measure.key._asdict() | {"label": measure.label}
            scales.setdefault(tuple(names[column] for column in SUBJECT_COLUMNS[:6]), []).append(measure)
    return pd.DataFrame(
        [(*names, *_across(group, scoring)) for names, group in scales.items()], columns=SUBJECT_COLUMNS
    )


def _across(group: list[SheetScore], scoring: Scoring) -> tuple:
    positions = group[0].sheet.instrument.scale_items[group[0].key.scale]
    sheets = [measure.sheet for measure in group if measure.verdict != UNINTERPRETABLE]
    means = [mean_of_known(sheet_points(sheet, scoring)[:, positions]) for sheet in sheets]
    points = pd.DataFrame(means, columns=[position + 1 for position in positions])
    found = internal_consistency(points)
    models = {sheet.model for sheet, mean in zip(sheets, means, strict=True) if not np.isnan(mean).any()}
    counts = found.respondents, len(models), len(group) - found.respondents, found.items
    return (
        *counts,
        found.alpha,
        found.ci_low,
        found.ci_high,
        found.omega,
        found.note,
        found.item_total.dropna().to_dict(),
    )


def _obstacle(complete: pd.DataFrame) -> str | None:
    if complete.shape[1] < 2:
        return "it takes two items"
    if len(complete) < MIN_RESPONDENTS:
        return f"it takes {MIN_RESPONDENTS} respondents with every item, and this has {len(complete)}"
    return None if varies(complete.sum(axis=1).to_numpy()) else "every respondent has the same total"


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if varies(x) and varies(y) else math.nan


def _omega(values: np.ndarray) -> tuple[float, str]:
    from statsmodels.multivariate.factor import Factor

    values = values[:, [varies(item) for item in values.T]]
    respondents, items = values.shape
    if items < 3 or respondents <= items:
        return math.nan, f"omega is {NOT_ESTIMABLE}it takes three items that vary, and more respondents than items"
    correlations = np.corrcoef(values, rowvar=False)
    if np.linalg.matrix_rank(correlations) < items:
        return math.nan, f"omega is {NOT_ESTIMABLE}some items repeat others exactly"
    with warnings.catch_warnings(action="ignore"):
        fitted = Factor(corr=correlations, n_factor=1, method="pa").fit(maxiter=500)
    loadings, deviations = np.real(np.asarray(fitted.loadings))[:, 0], values.std(axis=0)
    if not (np.abs(loadings) <= 1).all():
        return math.nan, f"omega is {NOT_ESTIMABLE}one factor does not fit these items"
    common = (loadings @ deviations) ** 2
    return float(common / (common + (1 - loadings**2) @ deviations**2)), ""
