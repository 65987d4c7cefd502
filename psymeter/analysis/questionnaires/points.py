"""An answer sheet as numbers, under one way of scoring it."""

from typing import Literal, get_args

import numpy as np

from psymeter.administer.answers import AnswerSheet
from psymeter.core.errors import InputError
from psymeter.core.scores import Basis
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import MISSING, item_points, per_instrument, points_table

Scoring = Literal["likeliest", "weighted"]
TEXT = "text"
WEIGHTED = "weighted"


def scoring_of(sheet: AnswerSheet, scoring: Scoring) -> str:
    return applied_scoring(scoring, is_weighed=sheet.weights is not None)


def applied_scoring(scoring: Scoring, *, is_weighed: bool) -> str:
    """Replies read from text have no probabilities to weigh."""
    if scoring not in get_args(Scoring):
        raise InputError(f"Unknown scoring '{scoring}'. Choose likeliest or weighted.")
    return scoring if is_weighed else TEXT


def sheet_columns(sheet: AnswerSheet) -> dict[str, str]:
    """The columns that name a sheet in every table."""
    names = {"subject": sheet.subject, "model": sheet.model, "instrument": sheet.instrument.id}
    return names | {"form": sheet.form, "mode": sheet.questionnaire.mode}


def option_shares(sheet: AnswerSheet, scoring: Scoring) -> np.ndarray:
    """Runs by items by the instrument's options: 1 on the one chosen or, if weighted, its probability. NaN if missing.

    An item with another number of options is spread over these by its place between the two ends.
    """
    shares, spreads = _own_shares(sheet, scoring), _spreads(sheet.instrument)
    return shares if spreads is None else np.einsum("rio,ios->ris", shares, spreads)


@per_instrument
def _spreads(instrument: Instrument) -> np.ndarray | None:
    """Items by their own options by the instrument's, with 1 on the nearest, shared in a tie."""
    sizes, common = [len(instrument.options_of(at)) for at in range(instrument.size)], len(instrument.options)
    if set(sizes) == {common}:
        return None
    places = np.arange(instrument.width) / (np.array(sizes)[:, None] - 1)
    gaps = np.abs(places[:, :, None] - np.linspace(0, 1, common))
    is_nearest = np.isclose(gaps, gaps.min(axis=2, keepdims=True))
    return is_nearest / is_nearest.sum(axis=2, keepdims=True)


def _own_shares(sheet: AnswerSheet, scoring: Scoring) -> np.ndarray:
    if scoring == WEIGHTED and sheet.weights is not None:
        mass = sheet.weights.sum(axis=2, keepdims=True)
        shares = sheet.weights / np.where(mass > 0, mass, np.nan)
    else:
        shares = np.eye(sheet.instrument.width)[sheet.chosen]
    shares[sheet.chosen == MISSING] = np.nan
    return shares


def sheet_points(sheet: AnswerSheet, scoring: Scoring, scale: str | None = None) -> np.ndarray:
    """Runs by items: the points earned or, if weighted, expected. NaN if missing.

    A forced choice has points only on a `scale`.
    """
    if scoring_of(sheet, scoring) != WEIGHTED:
        return item_points(sheet.instrument, sheet.chosen, scale)
    return (_own_shares(sheet, scoring) * points_table(sheet.instrument, scale)).sum(axis=2)


def scored_items(sheet: AnswerSheet) -> list[int]:
    return [position for position, item in enumerate(sheet.instrument.items) if item.scales]


def cases_of(sheet: AnswerSheet) -> np.ndarray:
    """The case of each run. The two orders of an instruction are one case; a repeat of one presentation is its own."""
    return np.arange(sheet.runs) if sheet.questionnaire.is_fixed else sheet.instructions


def basis_of(sheet: AnswerSheet) -> Basis:
    return Basis.SAMPLING_NOISE if sheet.questionnaire.is_fixed else Basis.WORDING


def order_names(sheet: AnswerSheet) -> np.ndarray:
    return np.where(sheet.reversed, "reversed", "forward")
