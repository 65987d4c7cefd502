"""The table with a row for each pair of measures, whichever question it answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from psymeter.analysis.correlation.significance import ALPHA, PairedValues, adjust, p_values

MIN_MODELS = 5  # for inference; with four, not even a perfect ordering reaches p < .05
MIN_POINTS = 3  # for a coefficient; two points always lie on a line

TESTED = "tested"
DESCRIPTIVE = "descriptive only"
NOT_ESTIMABLE = "not estimable"

_NUMBERS = ["r", "ci_low", "ci_high", "p", "p_adjusted"]
PAIR_COLUMNS = ["x", "y", "n", *_NUMBERS, "method", "p_method", "status", "shares_items", "finding", "note"]


class MeasurePair(NamedTuple):
    x: str
    y: str
    shares_items: bool = False


@dataclass(frozen=True)
class Coefficient:
    """What one pair's cases give. With a `sample`, p is found together with those of the other pairs."""

    status: str
    note: str = ""
    r: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    p: float = math.nan
    p_method: str = ""
    sample: PairedValues | None = None


def pair_table(
    pairs: Sequence[MeasurePair], coefficients: Sequence[Coefficient], models: Sequence[int], method: str
) -> pd.DataFrame:
    """A row for each pair, with p adjusted over the table."""
    samples = {position: own.sample for position, own in enumerate(coefficients) if own.sample}
    filled = list(coefficients)
    for position, (p, p_method) in zip(samples, p_values(list(samples.values())), strict=True):
        filled[position] = replace(filled[position], p=p, p_method=p_method)
    rows = [pair._asdict() | vars(own) for pair, own in zip(pairs, filled, strict=True)]
    table = pd.DataFrame(rows, columns=PAIR_COLUMNS).assign(n=list(models), method=method)
    table = table.astype(dict.fromkeys(_NUMBERS, float) | {"n": int, "shares_items": bool})
    # Pairs that must correlate would, as members of the family, make it easier for the others to pass.
    table["p_adjusted"] = adjust(table["p"].mask(table["shares_items"]).to_numpy())
    table["finding"] = table["p_adjusted"] < ALPHA
    return table
