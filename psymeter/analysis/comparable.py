"""Scores in the one shape that `compare` takes, and which of them may be set side by side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.columns import MEASURE_COLUMNS
from psymeter.analysis.estimates import mean_of_known
from psymeter.analysis.measures import Measure
from psymeter.analysis.points import Scoring, cases_of, sheet_points
from psymeter.analysis.scores import measures, score_row

# Dialogue scales that count cases. Two subjects may have finished different numbers, so these are compared as shares.
COUNTS = ("successes", "failures", "role_swaps")


@dataclass(frozen=True, eq=False)
class Side:
    """One subject's score on one scale."""

    row: dict[str, Any]  # as in the table of scores
    design: dict[str, Any]  # what must agree, each under its plural name
    cases: dict[Any, np.ndarray]  # each case's scores: one for each option order, or a dialogue's only one
    paired: bool = True
    points: np.ndarray | None = None  # cases by orders by items
    texts: dict[int, str] = field(default_factory=dict)  # of those items, by number


def questionnaire_sides(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> list[Side]:
    return [_side(measure, scoring) for measure in measures(sheets, scoring=scoring)]


def dialogue_sides(scores: pd.DataFrame, cases: pd.DataFrame) -> list[Side]:
    """Dialogue rows, each with the scores of its cases."""
    names = ["subject", *MEASURE_COLUMNS]
    by_row: dict[tuple, dict[Any, float]] = {}
    for case in cases.to_dict("records"):
        by_row.setdefault(tuple(case[name] for name in names), {})[case["case"]] = case["score"]
    return [
        _dialogue_side(row, by_row.get(tuple(row[name] for name in names), {})) for row in scores.to_dict("records")
    ]


def obstacle(first: Side, second: Side) -> str | None:
    """Why the two may not be compared, if so."""
    for name, mine in first.design.items():
        theirs = second.design.get(name)
        if mine != theirs:
            values = f" ({mine} and {theirs})" if isinstance(mine, str) else ""
            return f"The {name} differ{values}."
    return None


def matched(firsts: Sequence[Side], seconds: Sequence[Side]) -> Iterator[tuple[Side | None, Side | None]]:
    """Each score with its like in the other list, else with the same scale in another design, else alone."""
    partners: dict[Side, Side] = {}
    free = list(seconds)
    for must_agree in (True, False):
        for first in (side for side in firsts if side not in partners):
            for second in free:
                same_scale = all(first.row[name] == second.row[name] for name in ("instrument", "scale"))
                if same_scale and not (must_agree and obstacle(first, second)):
                    partners[first] = second
                    free.remove(second)
                    break
    yield from ((first, partners.get(first)) for first in firsts)
    yield from ((None, second) for second in free)


def _side(measure: Measure, scoring: Scoring) -> Side:
    sheet, runs = measure.sheet, len(measure.run_scores)
    cells = (2 * cases_of(sheet) + sheet.reversed)[:runs]
    cases = _by_presentation(measure.run_scores, cells)
    positions = sheet.instrument.scale_items.get(measure.scale, ())  # a derived score has none
    items = _by_presentation(sheet_points(sheet, scoring)[:runs, list(positions)], cells)
    texts = {at + 1: sheet.questionnaire.text(at) for at in positions}
    return Side(
        score_row(measure), _design(measure), dict(enumerate(cases)), not sheet.questionnaire.is_fixed, items, texts
    )


def _dialogue_side(row: dict[Any, Any], cases: dict[Any, float]) -> Side:
    if row["scale"] in COUNTS and row["scale_max"]:
        share = {"score": 100 * row["score"] / row["scale_max"], "label": f"{row['label']} (% of cases)"}
        row, cases = row | share | {"scale_max": 100.0}, {case: 100 * score for case, score in cases.items()}
    names = {"case sets": "form", "modes": "mode", "scorings": "scoring", "judges": "judge", "simulators": "simulator"}
    design = {plural: row[column] for plural, column in names.items()}
    return Side(row, design, {case: np.array([score]) for case, score in cases.items()})


def _by_presentation(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Cases by the two orders (by items), with NaN where that presentation was not scored."""
    means = [mean_of_known(values[cells == cell]) for cell in range(2 * (cells.max() // 2 + 1))]
    return np.reshape(means, (len(means) // 2, 2, *values.shape[1:]))


def _design(measure: Measure) -> dict[str, Any]:
    """A form's name is not enough: a user may have edited the file between two studies."""
    asked = [sheet.questionnaire for sheet in measure.sheets]
    keys = [(one.instrument, at) for one in asked for at in one.asked]
    return {
        "forms": measure.sheet.instrument.form,
        "scorings": measure.scoring,
        "modes": measure.sheet.questionnaire.mode,
        "items' wordings": [(key.items[at].text, key.options_of(at)) for key, at in keys],
        "scoring keys": [(key.items[at].scales, key.points_of(at), key.aggregate) for key, at in keys],
        "instructions": [one.phrasing.instructions for one in asked],
        "option orders": [one.orders for one in asked],
    }
