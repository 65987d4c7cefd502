"""One subject's score on each scale of its answer sheets."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.questionnaires.points import Scoring, basis_of, cases_of, scoring_of, sheet_points
from psymeter.analysis.questionnaires.sheet_score import SheetScore, numbered
from psymeter.analysis.verdicts.evidence import SheetEvidence, Taken
from psymeter.analysis.verdicts.rules import apply_rules
from psymeter.analysis.verdicts.style import response_style
from psymeter.core.estimates import case_means, student, trimmed_mean
from psymeter.core.scores import MeasureKey
from psymeter.instruments.ability.schema import AbilitySummary
from psymeter.instruments.bank import CHECK_INSTRUMENT
from psymeter.instruments.items import TOTAL
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import points_by_scale, scale_range, scale_scores


def judged_scales(sheets: Sequence[AnswerSheet], scoring: Scoring) -> Iterator[SheetScore]:
    """Every scale of one subject's sheets, with its findings."""
    taken = tuple(Taken(sheet, response_style(sheet, scoring=scoring)) for sheet in sheets)
    for sheet, style in taken:
        for score in _scales(sheet, scoring):
            yield apply_rules("self-report", SheetEvidence(score, style, taken))


def scale_label(instrument: Instrument | AbilitySummary, scale: str) -> str:
    """'TAS-20 total', 'IRI perspective taking'."""
    name = TOTAL if scale == TOTAL else instrument.scale_name(scale)
    return f"{instrument.label} {name.lower() if name == name.capitalize() and len(name) > 1 else name}"


def _scales(sheet: AnswerSheet, scoring: Scoring) -> Iterator[SheetScore]:
    instrument, cases = sheet.instrument, cases_of(sheet)
    points = points_by_scale(instrument, partial(sheet_points, sheet, scoring))
    is_check = instrument.id == CHECK_INSTRUMENT
    for scale, run_scores in scale_scores(instrument, points).items():
        limits, by_case = scale_range(instrument, scale), case_means(run_scores, cases)
        key = MeasureKey(instrument.id, sheet.form, sheet.questionnaire.mode, scoring_of(sheet, scoring), "", "", scale)
        yield SheetScore(
            subject=sheet.subject,
            model=sheet.model,
            key=key,
            estimate=student(trimmed_mean(run_scores), by_case, basis_of(sheet)).within(*limits),
            findings=(),
            kind="check" if is_check else "questionnaire",
            label=scale_label(instrument, scale),
            limits=limits,
            runs=int((~np.isnan(run_scores)).sum()),
            coverage=float((~np.isnan(points[scale][:, instrument.scale_items[scale]])).mean()),
            headline=not is_check and (scale == TOTAL or TOTAL not in instrument.scale_items),
            by_case=numbered(by_case),
            sheets=(sheet,),
            run_scores=run_scores,
        )
