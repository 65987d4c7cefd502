"""Dialogue rows as typed scores, until the benchmarks give them directly."""

import math
from collections.abc import Sequence
from typing import Any

from psymeter.analysis.dialogue_measures import dialogue_measures
from psymeter.analysis.dialogue_scores import dialogue_scores
from psymeter.core.scores import Estimate, Finding, MeasureKey, Score, no_interval
from psymeter.dialogue.results import DialogueResult


def dialogue_score_records(results: Sequence[DialogueResult]) -> list[Score]:
    scores = []
    row: Any
    for measure, row in zip(dialogue_measures(results), dialogue_scores(results).itertuples(), strict=True):
        estimate = Estimate(row.score, row.ci_low, row.ci_high, (row.ci_high - row.ci_low) / 4, row.runs)
        if math.isnan(row.ci_low):
            estimate = no_interval(row.score, "", row.interval.partition(": ")[2], cases=row.runs)
        key = MeasureKey(*(getattr(row, name) for name in MeasureKey._fields))
        findings = (Finding("" if measure.cells else "untested", row.verdict, row.reasons),)
        described = row.kind, row.label, measure.limits, row.runs, row.coverage, row.headline
        counts = row.scale in ("successes", "failures", "role_swaps")
        by_case = {case: float(cell.score) for case, cell in measure.cells.items()}
        scores.append(
            Score(row.subject, row.model, key, estimate, findings, *described, by_case=by_case, counts_cases=counts)
        )
    return scores
