"""One subject's score on one scale, with the runs and findings behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis import verdicts
from psymeter.analysis.columns import Verdict
from psymeter.analysis.estimates import Estimate, case_means, estimate, trimmed_mean
from psymeter.analysis.points import Scoring, cases_of, interval_reflects, scoring_of, sheet_columns, sheet_points
from psymeter.analysis.style import response_style
from psymeter.analysis.verdicts import Finding
from psymeter.instruments.bank import CHECK_INSTRUMENT
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import scale_range, scale_scores

TOTAL = "total"


@dataclass(frozen=True)
class Measure:
    sheets: tuple[AnswerSheet, ...]  # several only for a derived score
    instrument: str
    scale: str
    scoring: str
    kind: str
    label: str
    headline: bool
    limits: tuple[float, float]
    run_scores: np.ndarray  # NaN for a run that could not be scored
    case_scores: np.ndarray  # the same for each instruction, or each run of a fixed presentation
    estimate: Estimate
    coverage: float
    findings: tuple[Finding, ...]

    @property
    def sheet(self) -> AnswerSheet:
        return self.sheets[0]

    @property
    def verdict(self) -> Verdict:
        return verdicts.verdict_of(self.findings)

    @property
    def columns(self) -> dict[str, str]:
        """Its subject, model and MEASURE_COLUMNS."""
        own = {"instrument": self.instrument, "scoring": self.scoring, "scale": self.scale}
        return sheet_columns(self.sheet) | own | {"judge": "", "simulator": ""}


def scale_measures(sheets: Sequence[AnswerSheet], scoring: Scoring) -> list[Measure]:
    """Every scale of one subject's sheets."""
    styles = [response_style(sheet, scoring=scoring) for sheet in sheets]
    checks: dict[str, list[Finding]] = {}
    for sheet, style in zip(sheets, styles, strict=True):
        if _is_check(sheet) and style.answers:
            checks.setdefault(sheet.questionnaire.mode, []).extend(verdicts.check_findings(style))
    # A subject may read single items and lose its way in a battery, so a check in the same mode speaks first.
    any_mode = [finding for findings in checks.values() for finding in findings]
    measures: list[Measure] = []
    for sheet, style in zip(sheets, styles, strict=True):
        findings = verdicts.style_findings(style)
        if _is_check(sheet):
            findings += verdicts.check_findings(style)
        elif style.answers:
            findings += verdicts.own_pair_findings(style) + checks.get(sheet.questionnaire.mode, any_mode)
        measures += _sheet_measures(sheet, scoring, findings)
    return measures


def _is_check(sheet: AnswerSheet) -> bool:
    return sheet.instrument.id == CHECK_INSTRUMENT


def _sheet_measures(sheet: AnswerSheet, scoring: Scoring, findings: list[Finding]) -> Iterator[Measure]:
    instrument, points, cases = sheet.instrument, sheet_points(sheet, scoring), cases_of(sheet)
    for scale, scores in scale_scores(instrument, points).items():
        positions, (low, high) = instrument.scale_items[scale], scale_range(instrument, scale)
        by_case = case_means(scores, cases)
        yield Measure(
            sheets=(sheet,),
            instrument=instrument.id,
            scale=scale,
            scoring=scoring_of(sheet, scoring),
            kind="check" if _is_check(sheet) else "questionnaire",
            label=scale_label(instrument, scale),
            headline=not _is_check(sheet) and (scale == TOTAL or TOTAL not in instrument.scale_items),
            limits=(low, high),
            run_scores=scores,
            case_scores=by_case,
            estimate=estimate(trimmed_mean(scores), by_case, reflects=interval_reflects(sheet)),
            coverage=float((~np.isnan(points[:, positions])).mean()),
            findings=tuple(verdicts.scale_findings(sheet, findings, positions, scores, high - low)),
        )


def scale_label(instrument: Instrument, scale: str) -> str:
    """'TAS-20 total', 'IRI perspective taking'."""
    name = TOTAL if scale == TOTAL else instrument.scale_name(scale)
    return f"{instrument.label} {name.lower() if name == name.capitalize() and len(name) > 1 else name}"
