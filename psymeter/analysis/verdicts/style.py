"""Evidence of response style over a whole instrument. The rules weigh it."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields

import numpy as np
import pandas as pd
from scipy.special import stdtr

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.questionnaires.points import (
    Scoring,
    option_shares,
    scored_items,
    scoring_of,
    sheet_columns,
    sheet_points,
)
from psymeter.analysis.verdicts import thresholds
from psymeter.analysis.verdicts.agreeing import sheet_lean
from psymeter.core.estimates import mean_of_known, sum_of_squares, varies
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import directions, per_instrument

FACTS = "facts"


@dataclass(frozen=True)
class ResponseStyle:
    """Shares run from 0 to 1, and steps are the distance between neighbouring options. NaN: the design cannot tell.

    Answers are taken as places on the response scale, before any keying, since keying alone makes a constant answer
    look as if it depended on the item.
    """

    answers: int
    items: int  # scored items with an answer
    keyed_both_ways: bool
    both_orders: bool = False
    commonest_option: str = ""
    commonest_share: float = math.nan
    first_share: float = math.nan  # on the option shown first
    last_share: float = math.nan
    midpoint_share: float = math.nan
    one_side_share: float = math.nan  # on the favoured side, in the keyed direction where that is least
    favoured_end: str = ""  # the option at the end of that side
    variance_ratio: float = math.nan  # the answers' variance over that of uniform guessing
    item_share: float = math.nan  # of the variance: what the two orders (or alternate runs) agree on
    item_spread: float = math.nan  # the same as an SD, in steps
    item_p: float = math.nan  # how often guessing agrees with itself so well
    order_share: float = math.nan  # of the variance
    order_shift: float = math.nan  # how far reversing the options moves the average answer, in steps
    order_flips: bool = False  # whether it moves it to the other side of the scale
    pairs_share: float = math.nan  # opposite statements that were told apart
    facts_share: float = math.nan  # statements with one right answer that got it
    check_share: float = math.nan  # the two together
    check_answered: float = math.nan  # the pairs and facts that have an answer in some run
    lean: float = math.nan  # toward agreeing, in steps; this and the next two are the fields of `agreeing.Lean`
    lean_error: float = math.nan
    lean_weight: float = 0.0


def response_style(sheet: AnswerSheet, *, scoring: Scoring = "likeliest") -> ResponseStyle:
    """How a subject used the options. Under weighted scoring, shares are mean probabilities."""
    instrument, scored = sheet.instrument, scored_items(sheet)
    every_share = option_shares(sheet, scoring)
    shares, keyed, flipped = every_share[:, scored], directions(instrument), sheet.reversed
    steps = np.arange(shares.shape[2]) - (shares.shape[2] - 1) / 2
    places = shares @ steps
    answered = ~np.isnan(places)
    counts = int(answered.sum()), int(answered.any(axis=0).sum()), _keyed_both_ways(instrument)
    if not answered.any():
        return ResponseStyle(*counts)
    known = places[answered]
    variance = _variance(known) if varies(known) else 0.0
    by_order = _halves(places, flipped)
    evidence: dict = {"variance_ratio": variance / _variance(steps)}
    evidence |= _option_use(instrument, shares, answered, flipped)
    evidence |= _one_side(instrument, shares, answered, keyed[scored], steps)
    evidence |= _order_effect(*by_order, variance)
    halves = by_order if evidence["both_orders"] else _halves(places, _alternate_runs(answered))
    evidence |= _item_dependence(*halves, variance)
    evidence |= _opposites(sheet, scoring, every_share, steps)
    lean = sheet_lean(instrument, every_share @ steps)
    return ResponseStyle(*counts, **evidence, lean=lean.steps, lean_error=lean.error, lean_weight=lean.weight)


def response_styles(sheets: Iterable[AnswerSheet], *, scoring: Scoring = "likeliest") -> pd.DataFrame:
    """A row for each subject and instrument, with the fields of `ResponseStyle`."""
    rows = [
        sheet_columns(sheet) | {"scoring": scoring_of(sheet, scoring)} | asdict(response_style(sheet, scoring=scoring))
        for sheet in sheets
    ]
    names = ["subject", "model", "instrument", "form", "mode", "scoring"]
    return pd.DataFrame(rows, columns=[*names, *(field.name for field in fields(ResponseStyle))])


@per_instrument
def _keyed_both_ways(instrument: Instrument) -> bool:
    """Counted within scales: agreeing with two items contradicts nothing if they measure different things."""
    signs = [directions(instrument)[list(positions)] for positions in instrument.scale_items.values()]
    opposed = sum(min((scale > 0).sum(), (scale < 0).sum()) for scale in signs)
    return bool(opposed / sum(map(len, signs)) >= thresholds.OPPOSED_ITEMS)


def _option_use(instrument: Instrument, shares: np.ndarray, answered: np.ndarray, flipped: np.ndarray) -> dict:
    use = shares[answered].mean(axis=0)
    as_shown = np.where(flipped[:, None, None], shares[:, :, ::-1], shares)[answered].mean(axis=0)
    return {
        "commonest_option": instrument.options[use.argmax()],
        "commonest_share": float(use.max()),
        "first_share": float(as_shown[0]),
        "last_share": float(as_shown[-1]),
        "midpoint_share": float(use[len(use) // 2]) if len(use) % 2 else math.nan,
    }


def _one_side(
    instrument: Instrument, shares: np.ndarray, answered: np.ndarray, keyed: np.ndarray, steps: np.ndarray
) -> dict:
    groups = [shares[answered & (keyed == sign)] for sign in (1, -1)]
    if not all(map(len, groups)):
        return {}
    low, high = (min(float(group[:, side].sum(axis=1).mean()) for group in groups) for side in (steps < 0, steps > 0))
    return {"one_side_share": max(low, high), "favoured_end": instrument.options[0 if low > high else -1]}


def _order_effect(forward: np.ndarray, backward: np.ndarray, variance: float) -> dict:
    """Taken over the items that were answered in both orders, so that missing answers cannot pose as an effect."""
    if not len(forward):
        return {"both_orders": False}
    shift = abs(float((forward - backward).mean()))
    return {
        "both_orders": True,
        "order_share": min(1.0, (shift / 2) ** 2 / variance) if variance else 0.0,
        "order_shift": shift,
        "order_flips": bool(forward.sum() * backward.sum() < 0),
    }


def _item_dependence(first: np.ndarray, second: np.ndarray, variance: float) -> dict:
    """Runs in one order can agree on a quirk of that order, so only what both halves share is put down to the item."""
    if len(first) < 2:
        return {}
    if not (varies(first) and varies(second)):
        return {"item_share": 0.0, "item_spread": 0.0, "item_p": 1.0}
    common = max(0.0, float(((first - first.mean()) * (second - second.mean())).mean()))
    r, freedom = min(common / math.sqrt(_variance(first) * _variance(second)), 1 - 1e-12), len(first) - 2
    return {
        "item_share": min(1.0, common / variance),
        "item_spread": math.sqrt(common),
        "item_p": float(stdtr(freedom, -r * math.sqrt(freedom / (1 - r * r)))) if freedom else 1.0,
    }


def _variance(values: np.ndarray) -> float:
    return sum_of_squares(values) / len(values)


def _halves(places: np.ndarray, second_half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's mean answer in two sets of runs, for the items that both answered; empty if those are too few."""
    first, second = mean_of_known(places[~second_half]), mean_of_known(places[second_half])
    in_both = ~np.isnan(first + second)
    if in_both.sum() < thresholds.ITEMS_IN_BOTH_HALVES * (~np.isnan(places)).any(axis=0).sum():
        in_both[:] = False
    return first[in_both], second[in_both]


def _alternate_runs(answered: np.ndarray) -> np.ndarray:
    return np.cumsum(answered.any(axis=1)) % 2 == 0


def _opposites(sheet: AnswerSheet, scoring: Scoring, shares: np.ndarray, steps: np.ndarray) -> dict:
    instrument = sheet.instrument
    pairs = [(position, item.opposite_of - 1) for position, item in enumerate(instrument.items) if item.opposite_of]
    if not pairs:
        return {}
    side = shares @ ((np.sign(steps) + 1) / 2)  # the chance of the later options' side; the midpoint counts half
    gaps = np.abs(np.diff(side[:, pairs], axis=2)[:, :, 0])
    told_apart = mean_of_known(np.where(np.isnan(gaps), np.nan, gaps >= thresholds.PAIR_GAP))
    facts = list(instrument.scale_items.get(FACTS, ()))
    points = sheet_points(sheet, scoring)[:, facts]
    right = mean_of_known(np.where(np.isnan(points), np.nan, points > 0.5))
    together = np.concatenate([told_apart, right])
    return {
        "pairs_share": float(mean_of_known(told_apart)),
        "facts_share": float(mean_of_known(right)),
        "check_share": float(mean_of_known(together)),
        "check_answered": float((~np.isnan(together)).mean()),
    }
