"""Rows of the scores table as a report prints them."""

from typing import Any

from psymeter.core.blocks import Cell
from psymeter.core.wording import interval, is_missing, number
from psymeter.instruments.schema import Norm


def digits_for(row: Any) -> int:
    """The decimal places for a row of the scores table: two on a short scale or a ratio, else one."""
    return 1 if row.scale_max - row.scale_min > 10 else 2


def score_cell(row: Any) -> Cell:
    """A row of the scores table as its verdict's mark and score, with the interval beneath."""
    digits = digits_for(row)
    detail = "" if is_missing(row.ci_low) else interval(row.ci_low, row.ci_high, digits)
    return Cell(number(row.score, digits), row.verdict, detail)


def people_name(norm: Norm) -> str:
    return "people" if norm.group == "all" else norm.group
