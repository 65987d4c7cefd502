"""The table with a row for each pair of measures, whichever question it answers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from psymeter.analysis.correlation.significance import ALPHA, Sample, adjust, p_values

MIN_MODELS = 5  # for inference; with four, not even a perfect ordering reaches p < .05
MIN_POINTS = 3  # for a coefficient; two points always lie on a line

TESTED = "tested"
DESCRIPTIVE = "descriptive only"
NOT_ESTIMABLE = "not estimable"

_NUMBERS = ["r", "ci_low", "ci_high", "p", "p_adjusted"]
PAIR_COLUMNS = ["x", "y", "n", *_NUMBERS, "method", "p_method", "status", "shares_items", "finding", "note"]

Row = dict[str, Any]


class Pair(NamedTuple):
    x: str
    y: str
    shares_items: bool = False


def pair_table(rows: Sequence[Row], samples: Mapping[int, Sample], *, extra: Sequence[str] = ()) -> pd.DataFrame:
    """The rows as a frame, with a p for each that has a sample (by its position), adjusted over the table."""
    tests = dict(zip(samples, p_values(list(samples.values())), strict=True))
    filled = [
        {"p_method": "", "note": ""} | row | dict(zip(("p", "p_method"), tests.get(position, ()), strict=False))
        for position, row in enumerate(rows)
    ]
    table = pd.DataFrame(filled, columns=[*PAIR_COLUMNS, *extra])
    table = table.astype(dict.fromkeys(_NUMBERS, float) | {"n": int, "shares_items": bool})
    # Pairs that must correlate would, as members of the family, make it easier for the others to pass.
    table["p_adjusted"] = adjust(table["p"].mask(table["shares_items"]).to_numpy())
    table["finding"] = table["p_adjusted"] < ALPHA
    return table
