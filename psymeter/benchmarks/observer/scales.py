"""The instrument's own scales, from the judges' answers."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from psymeter.dialogue.panel import by_reading
from psymeter.dialogue.results import DialogueResult, Judging
from psymeter.dialogue.scales import CaseScore, Scale, panel_mean
from psymeter.instruments import scoring
from psymeter.instruments.items import TOTAL
from psymeter.instruments.schema import Instrument


def item_name(position: int) -> str:
    return f"item-{position + 1}"


def observer_scales(instrument: Instrument, result: DialogueResult, judging: Judging) -> Iterator[Scale]:
    names = [item_name(position) for position in range(instrument.size)]
    rows_of: dict[str, list[tuple[str, int]]] = {case: [] for case in judging.verdicts}  # each judge, with its row
    forms: list[list[int]] = []
    for case, verdicts in judging.verdicts.items():
        for (judge, _), own in by_reading(verdicts).items():
            options = {verdict.question: verdict.value - 1 for verdict in own if verdict.value}
            rows_of[case].append((judge, len(forms)))
            forms.append([options.get(name, scoring.MISSING) for name in names])
    chosen = np.array(forms, dtype=int).reshape(-1, instrument.size)
    points = scoring.points_by_scale(instrument, partial(scoring.item_points, instrument, chosen))
    for scale, scores in scoring.scale_scores(instrument, points).items():
        positions = instrument.scale_items[scale]
        answered = (chosen[:, positions] != scoring.MISSING).mean(axis=1)
        yield Scale(
            result,
            scale,
            {case: _case_score(rows, scores, answered) for case, rows in rows_of.items()},
            limits=scoring.scale_range(instrument, scale),
            better=None,
            headline=scale == TOTAL or TOTAL not in instrument.scale_items,
            title=TOTAL if scale == TOTAL else instrument.scale_name(scale).lower(),
            judging=judging,
            topics=tuple(names[position] for position in positions),
        )


def _case_score(rows: list[tuple[str, int]], scores: np.ndarray, answered: np.ndarray) -> CaseScore:
    known = [(judge, row) for judge, row in rows if not math.isnan(scores[row])]
    if not known:
        return CaseScore()
    covered = sum(float(answered[row]) for _, row in known) / len(rows)
    return CaseScore(panel_mean((judge, float(scores[row])) for judge, row in known), covered)
