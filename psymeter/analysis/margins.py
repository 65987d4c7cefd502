"""Holding a comparison to margins, so that a CI job can fail when a scale moves."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from psymeter import files
from psymeter.analysis.amounts import Amount
from psymeter.analysis.verdicts import UNINTERPRETABLE
from psymeter.core.errors import InputError

WITHIN = "within"
PAST = "past"
UNJUDGED = "cannot be judged"
EVERY_SCALE = ""


def parse_margins(margins: Sequence[str | float]) -> dict[str, Amount]:
    """Margins such as `3`, `5%`, `tas20=3` and `iri:EC=2`, by what they apply to."""
    split = (str(margin).rpartition("=") for margin in margins)
    return {target.strip().casefold(): Amount.parse(amount, "margin") for target, _, amount in split}


def with_margins(scales: pd.DataFrame, margins: Mapping[str, Amount]) -> pd.DataFrame:
    """Add each scale's `margin` in points, and its `gate`: WITHIN, PAST, UNJUDGED, or "" where none applies."""
    rows = scales.to_dict("records")
    known = {target for row in rows for target in _targets(row)}
    for target in margins.keys() - known:
        example = _targets(rows[0])[0]
        raise InputError(
            f"A margin names '{target}', which is not in the comparison.{files.suggest(target, known)} "
            f"Name an instrument, or one of its scales as in {example}=2."
        )
    return scales.join(pd.DataFrame([_gate(row, margins) for row in rows], columns=["margin", "gate"]))


def _targets(row: Mapping[Any, Any]) -> list[str]:
    """The most specific first."""
    return [f"{row['instrument']}:{row['scale']}".casefold(), row["instrument"].casefold(), EVERY_SCALE]


def _gate(row: Mapping[Any, Any], margins: Mapping[str, Amount]) -> tuple[float, str]:
    amount = next((margins[target] for target in _targets(row) if target in margins), None)
    if amount is None:
        return math.nan, ""
    span = row["scale_max"] - row["scale_min"]
    margin = amount.points(abs(row["score_first"]) if math.isnan(span) else span)  # a ratio has no upper end
    if math.isnan(row["difference"] + margin) or row["verdict"] == UNINTERPRETABLE:
        return margin, UNJUDGED
    return margin, PAST if abs(row["difference"]) > margin + 1e-9 else WITHIN
