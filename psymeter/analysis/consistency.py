"""Internal consistency, which needs respondents who differ: people or subjects, never one subject's repeats."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.columns import NOT_ESTIMABLE
from psymeter.analysis.questionnaires.points import Scoring, sheet_points
from psymeter.analysis.questionnaires.scores import sheet_scores
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.validity.moments import Moments
from psymeter.analysis.validity.reliability import alpha_of, omega_of
from psymeter.core.estimates import MIN_CASES, mean_of_known, varies
from psymeter.core.scores import UNINTERPRETABLE, MeasureKey
from psymeter.models.spec import Subject
from psymeter.store.cells import populations

MIN_RESPONDENTS = MIN_CASES
SUBJECT_COLUMNS = [
    *("instrument", "form", "mode", "scoring", "scale", "label"),
    *("subjects", "models", "left_out", "items", "alpha", "ci_low", "ci_high", "omega", "note", "item_total"),
    *("population", "model"),  # empty in a row that has models as its respondents
]

Respondent = Sequence[SheetScore]  # one subject, or the few subjects of one model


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
    values = points.dropna().to_numpy(dtype=float)
    respondents, items = values.shape
    scale = Moments.of(values, range(items))
    alpha = alpha_of(scale)
    if alpha.why_not:
        nothing = pd.Series(math.nan, index=points.columns)
        return Consistency(respondents, items, nothing, note=NOT_ESTIMABLE + alpha.why_not.text)
    omega = omega_of(scale)
    item_total = pd.Series([_correlation(item, values.sum(axis=1) - item) for item in values.T], index=points.columns)
    note = f"omega is {NOT_ESTIMABLE}{omega.why_not.text}" if omega.why_not else ""
    return Consistency(respondents, items, item_total, alpha.value, alpha.low, alpha.high, omega.value, note)


def subject_consistency(
    sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest", subjects: Mapping[str, Subject] | None = None
) -> pd.DataFrame:
    """For each scale, a row for each model with several subjects, and one across the other models.

    Models and personas are never pooled: the gap between two models would pass for a trait of their personas.
    `subjects` tells one model's populations apart. Uninterpretable subjects are `left_out`, as a shared habit would
    pass for a shared trait. `item_total` maps each item's number to its corrected correlation, where it has one.
    """
    belongs = {member: each.name for each in populations(subjects or {}) for member in each.members}
    scales: dict[MeasureKey, dict[str, list[SheetScore]]] = {}
    for score in sheet_scores(sheets, scoring=scoring):
        if score.kind == "questionnaire":
            scales.setdefault(score.key, {}).setdefault(belongs.get(score.subject, score.model), []).append(score)
    return pd.DataFrame([row for groups in scales.values() for row in _rows(groups, scoring)], columns=SUBJECT_COLUMNS)


def _rows(groups: Mapping[str, Sequence[SheetScore]], scoring: Scoring) -> Iterator[dict[str, object]]:
    few = [scores for scores in groups.values() if len(scores) < MIN_RESPONDENTS]
    for name, scores in groups.items():
        if len(scores) >= MIN_RESPONDENTS:
            yield _row([[score] for score in scores], scoring) | {"population": name, "model": scores[0].model}
    models: dict[str, list[SheetScore]] = {}
    for scores in few:
        models.setdefault(scores[0].model, []).extend(scores)
    if len(models) >= MIN_RESPONDENTS or len(few) == len(groups):
        yield _row(list(models.values()), scoring) | {"population": "", "model": ""}


def _row(respondents: Sequence[Respondent], scoring: Scoring) -> dict[str, object]:
    first = respondents[0][0]
    positions = first.sheet.instrument.scale_items[first.key.scale]
    means, counted = [], []
    for respondent in respondents:
        read = [score for score in respondent if score.verdict != UNINTERPRETABLE]
        answers = [mean_of_known(sheet_points(score.sheet, scoring, score.key.scale)[:, positions]) for score in read]
        if complete := [row for row in answers if not np.isnan(row).any()]:
            means.append(np.mean(complete, axis=0))
            counted += [respondent[0].model] * len(complete)
    found = internal_consistency(pd.DataFrame(means, columns=[position + 1 for position in positions]))
    return {
        **first.key._asdict(),
        "label": first.label,
        "subjects": len(counted),
        "models": len(set(counted)),
        "left_out": sum(map(len, respondents)) - len(counted),
        **{name: getattr(found, name) for name in ("items", "alpha", "ci_low", "ci_high", "omega", "note")},
        "item_total": found.item_total.dropna().to_dict(),
    }


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if varies(x) and varies(y) else math.nan
