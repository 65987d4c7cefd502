"""Tables of questionnaire scores."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.columns import MEASURE_COLUMNS, SCORE_COLUMNS
from psymeter.analysis.derived import with_derived
from psymeter.analysis.measures import Measure, scale_measures
from psymeter.analysis.placement import UNPLACED, placement_columns
from psymeter.analysis.points import WEIGHTED, Scoring, order_names
from psymeter.analysis.verdicts import UNINTERPRETABLE, reasons_of

__all__ = ["RUN_COLUMNS", "Scoring", "measures", "questionnaire_scores", "run_scores", "score_row"]

RUN_COLUMNS = ["subject", "model", *MEASURE_COLUMNS, "run", "instruction", "order", "score"]


def measures(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> Iterator[Measure]:
    """Every scale and derived score, subject by subject."""
    by_subject: dict[str, list[AnswerSheet]] = {}
    for sheet in sheets:
        by_subject.setdefault(sheet.subject, []).append(sheet)
    for own in by_subject.values():
        yield from with_derived(scale_measures(own, scoring))


def questionnaire_scores(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> pd.DataFrame:
    """A row for each subject and scale: the trimmed mean, its interval, its verdict and its place among people."""
    rows = [score_row(measure) for measure in measures(sheets, scoring=scoring)]
    return pd.DataFrame(rows, columns=[*SCORE_COLUMNS, *UNPLACED])


def run_scores(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> pd.DataFrame:
    """A row for each subject, scale and run. Runs and instructions count from 1; a lost run's score is NaN."""
    rows = []
    for measure in measures(sheets, scoring=scoring):
        names, sheet = measure.columns, measure.sheet
        runs = zip(measure.run_scores, sheet.instructions, order_names(sheet).tolist(), strict=False)
        for run, (score, instruction, order) in enumerate(runs, 1):
            rows.append(names | {"run": run, "instruction": instruction + 1, "order": order, "score": score})
    return pd.DataFrame(rows, columns=RUN_COLUMNS)


def score_row(measure: Measure) -> dict[str, Any]:
    placed = measure.kind == "questionnaire" and measure.verdict != UNINTERPRETABLE and measure.scoring != WEIGHTED
    return {
        **measure.columns,
        **measure.estimate._asdict(),
        "runs": int((~np.isnan(measure.run_scores)).sum()),
        "coverage": measure.coverage,
        "verdict": measure.verdict,
        "reasons": reasons_of(measure.findings),
        "kind": measure.kind,
        "label": measure.label,
        "headline": measure.headline,
        "scale_min": float(measure.limits[0]),
        "scale_max": float(measure.limits[1]),
        **(placement_columns(measure.sheet.instrument, measure.scale, measure.estimate.score) if placed else UNPLACED),
    }
