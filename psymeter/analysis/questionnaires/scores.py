"""The scores of a study's questionnaires."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.columns import MEASURE_COLUMNS
from psymeter.analysis.questionnaires.derived import with_derived
from psymeter.analysis.questionnaires.placement import placement_columns
from psymeter.analysis.questionnaires.points import WEIGHTED, Scoring, order_names
from psymeter.analysis.questionnaires.scales import judged_scales
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.table import name_columns
from psymeter.core.scores import UNINTERPRETABLE

RUN_COLUMNS = ["subject", "model", *MEASURE_COLUMNS, "run", "instruction", "order", "score"]


def sheet_scores(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> list[SheetScore]:
    """Every scale and derived score, subject by subject, each with its verdict and its place among people."""
    by_subject: dict[str, list[AnswerSheet]] = {}
    for sheet in sheets:
        by_subject.setdefault(sheet.subject, []).append(sheet)
    return [_placed(score) for own in by_subject.values() for score in with_derived(judged_scales(own, scoring))]


def run_scores(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> pd.DataFrame:
    """A row for each subject, scale and run. Runs and instructions count from 1; a lost run's score is NaN."""
    rows = []
    for score in sheet_scores(sheets, scoring=scoring):
        names, sheet = name_columns(score), score.sheet
        runs = zip(score.run_scores, sheet.instructions, order_names(sheet).tolist(), strict=False)
        for run, (value, instruction, order) in enumerate(runs, 1):
            rows.append(names | {"run": run, "instruction": instruction + 1, "order": order, "score": value})
    return pd.DataFrame(rows, columns=RUN_COLUMNS)


def _placed(score: SheetScore) -> SheetScore:
    if score.kind != "questionnaire" or score.verdict == UNINTERPRETABLE or score.key.scoring == WEIGHTED:
        return score
    return replace(score, columns=placement_columns(score.sheet.instrument, score.key.scale, score.estimate.value))
