"""The table of scores, built in one way for every kind of score."""

import math
from collections.abc import Iterable, Mapping

import pandas as pd

from psymeter.analysis.columns import ADDED_COLUMNS, SCORE_COLUMNS, UNPLACED
from psymeter.core.scores import Estimate, Score, gravest_first, reasons_of
from psymeter.models.spec import Subject

PERSONA = "persona"
_COLUMNS = [*SCORE_COLUMNS, *UNPLACED, *ADDED_COLUMNS]
_UNCORRECTED = Estimate(math.nan)


def score_table(scores: Iterable[Score]) -> pd.DataFrame:
    """A row for each score."""
    rows = [_row(score) for score in scores]
    own_columns = dict.fromkeys(column for row in rows for column in row)
    return pd.DataFrame(rows, columns=list(dict.fromkeys(_COLUMNS) | own_columns))


def name_columns(score: Score) -> dict[str, str]:
    """The columns that say whose score it is, and on what."""
    return {"subject": score.subject, "model": score.model, **score.key._asdict()}


def with_factors(table: pd.DataFrame, subjects: Mapping[str, Subject], *, by: str = "subject") -> pd.DataFrame:
    """The table with `persona` and a column for each factor of the design, looked up by the subject's label in `by`.

    A factor that is named like another column, as `form` is, becomes `factor_form`.
    """
    if PERSONA not in table.columns:
        personas = [subjects[label].persona or "" if label in subjects else "" for label in table[by]]
        table = pd.concat([table, pd.DataFrame({PERSONA: personas}, index=table.index, dtype=str)], axis=1)
    return with_levels(table, {label: subject.factors for label, subject in subjects.items()}, by=by)


def with_levels(table: pd.DataFrame, cells: Mapping[str, Mapping[str, str]], *, by: str) -> pd.DataFrame:
    """The table with a column for each factor. `cells` gives the levels of each subject or population in `by`."""
    levels = {}
    taken = {*_COLUMNS, *table.columns, PERSONA}
    for factor in dict.fromkeys(factor for cell in cells.values() for factor in cell):
        column = factor
        while column in taken:
            column = f"factor_{column}"
        taken.add(column)
        levels[column] = [cells.get(name, {}).get(factor, "") for name in table[by]]
    return pd.concat([table, pd.DataFrame(levels, index=table.index, dtype=str)], axis=1)


def _row(score: Score) -> dict[str, object]:
    estimate, corrected = score.estimate, score.corrected or _UNCORRECTED
    return {
        **UNPLACED,
        **score.columns,
        **name_columns(score),
        "score": estimate.value,
        "ci_low": estimate.low,
        "ci_high": estimate.high,
        "runs": score.runs,
        "coverage": score.coverage,
        "verdict": score.verdict,
        "reasons": reasons_of(score.findings),
        "interval": estimate.interval,
        "kind": score.kind,
        "label": score.label,
        "headline": score.headline,
        "scale_min": float(score.limits[0]),
        "scale_max": float(score.limits[1]),
        "standard_error": estimate.standard_error,
        "cases": estimate.cases,
        "findings": " ".join(dict.fromkeys(finding.code for finding in gravest_first(score.findings))),
        "better": score.better or "",
        "violations": len(score.violations),
        "silent": len(score.silent),
        "blind_score": score.blind,
        "corrected": corrected.value,
        "corrected_low": corrected.low,
        "corrected_high": corrected.high,
    }
