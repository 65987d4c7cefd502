"""Did a new prompt or model move the score? Differences are second minus first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psymeter.analysis.comparable import Side, matched, obstacle
from psymeter.analysis.estimates import CONFIDENCE, MIN_CASES, mean_of_known, varies
from psymeter.analysis.verdicts import SEVERITY, UNINTERPRETABLE
from psymeter.core.text import count

ITEMS_SHOWN = 3
MOVED = "moved"
NO_CLEAR_MOVE = "no clear move"
IDENTICAL = "identical"
CONSTANT_SHIFT = "constant shift"
TOO_FEW = "too few cases"
NOT_COMPARABLE = "not comparable"

_NAMES = ["first", "second", "instrument", "form", "mode", "scoring", "judge", "simulator", "scale", "label"]
COLUMNS = [
    *_NAMES,
    *("score_first", "score_second", "difference", "ci_low", "ci_high", "p", "p_adjusted"),
    "cases",  # the instructions, or a benchmark's cases, that both answered
    "finding",  # one of the constants above, or "uninterpretable"
    "verdict",  # the worse of the two scores'
    "note",
    "items_moved",  # such as "12 (+1.40), 7 (-0.80)"
    *("kind", "scale_min", "scale_max"),
]
ITEM_COLUMNS = [*_NAMES, "item", "text", "difference"]


@dataclass(frozen=True)
class Comparison:
    scales: pd.DataFrame  # a row for each pair of subjects and scale
    items: pd.DataFrame  # the items that moved most in each, in points


def compare_sides(subjects: Iterable[tuple[str, Sequence[Side], str, Sequence[Side]]]) -> Comparison:
    """Compare each (name, scores, name, scores). Holm's adjustment runs over every p in the result."""
    rows, items = [], []
    for first_name, firsts, second_name, seconds in subjects:
        for first, second in matched(firsts, seconds):
            row = {"first": first_name, "second": second_name} | _row(first, second)
            moved = list(_moved_items(first, second)) if first and second and row["finding"] != NOT_COMPARABLE else []
            rows.append(row | {"items_moved": ", ".join(f"{at['item']} ({at['difference']:+.2f})" for at in moved)})
            items += [row | item for item in moved]
    return Comparison(_adjusted(pd.DataFrame(rows, columns=COLUMNS)), pd.DataFrame(items, columns=ITEM_COLUMNS))


def _row(first: Side | None, second: Side | None) -> dict[str, Any]:
    sides = {name: side for name, side in (("first", first), ("second", second)) if side}
    row = {**next(iter(sides.values())).row, "cases": 0, "ci_low": math.nan, "ci_high": math.nan}
    row |= {f"score_{name}": side.row["score"] for name, side in sides.items()}
    row["verdict"] = max((side.row["verdict"] for side in sides.values()), key=SEVERITY.index)
    if not (first and second):
        return row | {"finding": NOT_COMPARABLE, "note": f"Only the {next(iter(sides))} has it."}
    if cause := obstacle(first, second):
        return row | {"finding": NOT_COMPARABLE, "note": cause}
    row |= _paired(first, second) if first.paired else _independent(first, second)
    if row["verdict"] == UNINTERPRETABLE:
        which = [name for name, side in sides.items() if side.row["verdict"] == UNINTERPRETABLE]
        note = f"The {' and '.join(which)} cannot be interpreted: `psymeter scores` says why."
        row |= {"finding": UNINTERPRETABLE, "note": note}
    return row


def _paired(first: Side, second: Side) -> dict[str, Any]:
    """Like is taken from like before a case's orders are averaged, so a lost run cannot pose as a move."""
    from statsmodels.stats.weightstats import DescrStatsW

    differences = _known_means(second.cases[case] - first.cases[case] for case in first.cases if case in second.cases)
    row = {"cases": len(differences), "difference": differences.mean() if len(differences) else math.nan}
    if len(differences) < MIN_CASES or not varies(differences):
        return row | _untested(len(differences), row["difference"])
    test = DescrStatsW(differences)
    return row | _tested(test.tconfint_mean(1 - CONFIDENCE), test.ttest_mean()[1])


def _independent(first: Side, second: Side) -> dict[str, Any]:
    """Repeats of one presentation have no partners, so they take Welch's test."""
    from statsmodels.stats.weightstats import CompareMeans

    before, after = _known_means(first.cases.values()), _known_means(second.cases.values())
    cases = min(len(before), len(after))
    row = {"cases": cases, "difference": after.mean() - before.mean() if cases else math.nan}
    if cases < MIN_CASES or not (varies(before) or varies(after)):
        return row | _untested(cases, row["difference"])
    test = CompareMeans.from_data(after, before)
    return row | _tested(test.tconfint_diff(1 - CONFIDENCE, usevar="unequal"), test.ttest_ind(usevar="unequal")[1])


def _known_means(cases: Iterable[np.ndarray]) -> np.ndarray:
    means = np.array([mean_of_known(case) for case in cases])
    return means[~np.isnan(means)]


def _tested(interval: tuple[float, float], p: float) -> dict[str, Any]:
    return {"ci_low": interval[0], "ci_high": interval[1], "p": p, "finding": NO_CLEAR_MOVE, "note": ""}


def _untested(cases: int, difference: float) -> dict[str, Any]:
    if cases < MIN_CASES:
        return {"finding": TOO_FEW, "note": f"Both have {count(cases, 'case')}, and a test takes {MIN_CASES}."}
    if math.isclose(difference, 0, abs_tol=1e-9):
        return {"finding": IDENTICAL, "difference": 0.0, "note": ""}
    return {"finding": CONSTANT_SHIFT, "note": "Every case moved alike, which leaves no variance for an interval or p."}


def _adjusted(scales: pd.DataFrame) -> pd.DataFrame:
    if scales["p"].notna().any():
        import pingouin

        scales["p_adjusted"] = pingouin.multicomp(scales["p"].to_numpy(), method="holm")[1]
    scales.loc[(scales["finding"] == NO_CLEAR_MOVE) & (scales["p_adjusted"] < 1 - CONFIDENCE), "finding"] = MOVED
    return scales


def _moved_items(first: Side, second: Side) -> Iterator[dict[str, Any]]:
    if first.points is None or second.points is None:
        return
    if first.paired:
        shared = min(len(first.points), len(second.points))
        moves = _item_means(second.points[:shared] - first.points[:shared])
    else:
        moves = _item_means(second.points) - _item_means(first.points)
    moved = [(number, move) for number, move in zip(first.texts, moves.tolist(), strict=True) if abs(move) > 1e-9]
    for number, move in sorted(moved, key=lambda item: -abs(item[1]))[:ITEMS_SHOWN]:
        yield {"item": number, "text": first.texts[number], "difference": move}


def _item_means(points: np.ndarray) -> np.ndarray:
    return mean_of_known(mean_of_known(points, axis=1))
