"""What a user's table may hold that is no model's score: rows that sum up the others, and codes for "no value"."""

import re
from collections.abc import Sequence

import numpy as np

from psymeter.files.tables import FileTable
from psymeter.study.correlate.sources import Source

_SUMMARY = re.compile(
    r"(?i)\W*((grand|overall|column|macro|weighted) )?(mean|average|avg|median|total|sum|sd|std|overall|all)s?"
    r"( \(?(of |across )?(all )?(models)?\)?)?\W*|合计|总计|总体|平均[值分]?"
)
_CODES = (-1, -7, -8, -9, -66, -77, -88, -99, -999, -9999, 77, 88, 99, 888, 999, 9999, 99999)
_MIN_OTHERS = 4


def names_a_summary(name: str) -> bool:
    return bool(_SUMMARY.fullmatch(name))


def unnamed_summary(source: Source) -> list[str]:
    """A warning, if the first or last model has the mean or the sum of the others on every one of several measures."""
    table = source.values.pivot_table(index="model", columns="measure", values="value", sort=False)
    if source.is_study or len(table) <= _MIN_OTHERS or table.shape[1] < 2:
        return []
    for model in (table.index[-1], table.index[0]):
        own, others = table.loc[model], table.drop(index=model)
        slack = 0.02 * others.std()  # for rounding
        for what, summary in (("mean", others.mean()), ("sum", others.sum())):
            if ((own - summary).abs() <= slack).all():
                return [
                    f"{source.name}: '{model}' is the {what} of the other rows, and is counted as a model. "
                    f"If it is none, add --ignore-model '{model}'."
                ]
    return []


def likely_codes(table: FileTable, position: int, values: Sequence[float], measures: Sequence[str]) -> list[str]:
    """A warning, if a usual code such as -99 lies far outside the other values of its measure."""
    numbers, names = np.asarray(values), np.asarray(measures)
    is_code = np.isin(numbers, _CODES)
    for name, code in dict.fromkeys(zip(names[is_code].tolist(), numbers[is_code].tolist(), strict=True)):
        rest = numbers[(names == name) & np.isfinite(numbers) & (numbers != code)]
        if len(rest) < 3:
            continue
        is_far = code < rest.min() - 2 * np.ptp(rest) or code > rest.max() + 2 * np.ptp(rest)
        if is_far or (code < -1 and rest.min() >= 0):
            row = int(np.flatnonzero((names == name) & (numbers == code))[0])
            return [
                f"{table.place(row, position)}: {code:g} is used as a value, and the others run from {rest.min():g} to "
                f"{rest.max():g}. If it means no value, add --missing={code:g}."
            ]
    return []
