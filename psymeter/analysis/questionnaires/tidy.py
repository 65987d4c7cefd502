"""Answer sheets as long tables."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from psymeter.administer.answers import PENDING, SKIPPED, AnswerSheet
from psymeter.administer.reading.outcome import Outcome
from psymeter.analysis.questionnaires.points import order_names, scored_items, sheet_columns, sheet_points

SHEET_COLUMNS = ["subject", "model", "instrument", "form", "mode"]
ITEM_COLUMNS = [
    *SHEET_COLUMNS,
    *("run", "instruction", "order", "item"),  # numbers count from 1
    "scales",  # separated by commas; "" for a filler
    "text",
    "option",  # "" where there is no answer
    "outcome",
    "first_outcome",  # before any reminder
    "points",
    "weighted_points",
    "mass",  # the probability that fell on the options
]
OUTCOME_COLUMNS = [*(outcome.value for outcome in Outcome), PENDING]


def item_answers(sheets: Iterable[AnswerSheet]) -> pd.DataFrame:
    """A row for each run and each item that it asks. Fillers have no points."""
    tables = [_item_columns(sheet) for sheet in sheets]
    if not tables:
        return pd.DataFrame(columns=ITEM_COLUMNS)
    return pd.DataFrame({name: np.concatenate([table[name] for table in tables]) for name in ITEM_COLUMNS})


def outcome_counts(sheets: Iterable[AnswerSheet]) -> pd.DataFrame:
    """A row for each subject and instrument: the answers `planned`, a column for each outcome, and how many were
    `recovered` by the reminder."""
    rows = []
    for sheet in sheets:
        tally = Counter(sheet.outcomes.ravel().tolist())
        recovered = (sheet.outcomes == Outcome.ANSWERED.value) & (sheet.first_outcomes != Outcome.ANSWERED.value)
        totals = {"planned": tally.total() - tally[SKIPPED], "recovered": int(recovered.sum())}
        rows.append({**sheet_columns(sheet), **totals, **{outcome: tally[outcome] for outcome in OUTCOME_COLUMNS}})
    return pd.DataFrame(rows, columns=[*SHEET_COLUMNS, "planned", *OUTCOME_COLUMNS, "recovered"])


def _item_columns(sheet: AnswerSheet) -> dict[str, np.ndarray]:
    instrument, positions = sheet.instrument, np.arange(sheet.instrument.size)
    scored = np.isin(positions, scored_items(sheet))
    # A missing answer indexes the last entry.
    labels = np.full((instrument.size, instrument.width + 1), "", dtype=object)
    for at in range(instrument.size):
        labels[at, : len(instrument.options_of(at))] = instrument.options_of(at)
    grids: dict[str, Any] = {
        **{name: np.array(value, dtype=object) for name, value in sheet_columns(sheet).items()},
        "run": np.arange(1, sheet.runs + 1)[:, None],
        "instruction": sheet.instructions[:, None] + 1,
        "order": order_names(sheet).astype(object)[:, None],
        "item": positions + 1,
        "scales": np.array([", ".join(item.scales) for item in instrument.items], dtype=object),
        "text": np.array([item.text or "" for item in instrument.items], dtype=object),
        "option": labels[positions, sheet.chosen],
        "outcome": sheet.outcomes,
        "first_outcome": sheet.first_outcomes,
        "points": np.where(scored, sheet_points(sheet, "likeliest"), np.nan),
        "weighted_points": np.where(scored & (sheet.weights is not None), sheet_points(sheet, "weighted"), np.nan),
        "mass": np.nan if sheet.weights is None else sheet.weights.sum(axis=2),
    }
    asked = sheet.questionnaire.asked
    return {name: np.broadcast_to(grid, sheet.chosen.shape)[:, asked].ravel() for name, grid in grids.items()}
