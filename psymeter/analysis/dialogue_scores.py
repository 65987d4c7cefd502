"""Dialogue benchmarks and partners' ratings as rows of scores."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from psymeter.analysis.columns import MEASURE_COLUMNS, SCORE_COLUMNS
from psymeter.analysis.dialogue_judges import RATINGS
from psymeter.analysis.dialogue_measures import DialogueMeasure, dialogue_measures
from psymeter.analysis.dialogue_verdicts import dialogue_findings
from psymeter.analysis.verdicts import CAUTION, Finding, reasons_of, verdict_of
from psymeter.dialogue.results import DialogueResult

CASE_COLUMNS = ["subject", *MEASURE_COLUMNS, "case", "score"]


def dialogue_scores(results: Sequence[DialogueResult]) -> pd.DataFrame:
    """A row for each subject, panel and scale, with its interval over cases and its verdict."""
    measures = [(measure, measure_columns(measure)) for measure in dialogue_measures(results)]
    samples: dict[tuple[str, ...], set[frozenset[str]]] = {}
    for measure, columns in measures:
        if measure.cells:
            samples.setdefault(tuple(columns.values()), set()).add(frozenset(measure.cells))
    rows = [_row(measure, columns, len(samples.get(tuple(columns.values()), ())) > 1) for measure, columns in measures]
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)


def case_scores(results: Sequence[DialogueResult]) -> pd.DataFrame:
    """A row for each score and case; NaN where the case has none.

    A count's cases are 0 or 1. A HeartBench total is a mean of abilities, so it is not the mean of its cases.
    """
    rows = [
        (measure.result.subject, *columns.values(), case, float(cell.score))
        for measure in dialogue_measures(results)
        for columns in [measure_columns(measure)]
        for case, cell in measure.cells.items()
    ]
    return pd.DataFrame(rows, columns=CASE_COLUMNS)


def measure_columns(measure: DialogueMeasure) -> dict[str, str]:
    """The values of MEASURE_COLUMNS, in their order."""
    result, judging, ratings = measure.result, measure.judging, measure.ratings
    return {
        "instrument": ratings.instrument.id if ratings else result.benchmark,
        "form": f"{ratings.wording} after {result.benchmark} {result.form}" if ratings else result.form,
        "mode": "partner" if ratings else "dialogue",
        "scoring": _scoring(measure),
        "judge": judging.judge if judging else "",
        "simulator": result.simulator,
        "scale": measure.scale,
    }


def _scoring(measure: DialogueMeasure) -> str:
    result, simulator = measure.result, measure.result.task.simulator
    if measure.judging:
        if not all(judge.is_local for judge in measure.judging.panel.judges):
            return "text"
        return "weighted" if measure.topics[0] in RATINGS else "likeliest"
    if simulator is None or not simulator.is_local:
        return "text"
    return "likeliest" if measure.ratings else "weighted" if result.benchmark == "sage" else "text"


def _row(measure: DialogueMeasure, columns: dict[str, str], samples_differ: bool) -> dict[str, Any]:
    findings = dialogue_findings(measure)
    if samples_differ:
        findings.append(Finding(CAUTION, "Subjects were given different cases. Give all the same --limit and --seed."))
    return {
        "subject": measure.result.subject,
        "model": measure.result.model,
        **columns,
        **measure.estimate._asdict(),
        "runs": len(measure.scored),
        "coverage": measure.coverage,
        "verdict": verdict_of(findings),
        "reasons": reasons_of(findings),
        "kind": columns["mode"],
        "label": measure.label,
        "headline": measure.headline,
        "scale_min": float(measure.limits[0]),
        "scale_max": float(measure.limits[1]),
    }
