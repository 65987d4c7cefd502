"""An answer sheet as numbers, under one way of scoring it."""

from typing import Literal, get_args

import numpy as np

from psymeter.administer.answers import AnswerSheet
from psymeter.core.errors import InputError
from psymeter.core.scores import Basis
from psymeter.instruments.scoring import MISSING, item_points, points_table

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
    """Runs by items by options: 1 on the option chosen or, if weighted, each option's probability. NaN if missing."""
    if scoring == WEIGHTED and sheet.weights is not None:
        mass = sheet.weights.sum(axis=2, keepdims=True)
        shares = sheet.weights / np.where(mass > 0, mass, np.nan)
    else:
        shares = np.eye(len(sheet.instrument.options))[sheet.chosen]
    shares[sheet.chosen == MISSING] = np.nan
    return shares


def sheet_points(sheet: AnswerSheet, scoring: Scoring) -> np.ndarray:
    """Runs by items: the points earned or, if weighted, expected. NaN if missing."""
    if scoring_of(sheet, scoring) != WEIGHTED:
        return item_points(sheet.instrument, sheet.chosen)
    return (option_shares(sheet, scoring) * points_table(sheet.instrument)).sum(axis=2)


def scored_items(sheet: AnswerSheet) -> list[int]:
    return [position for position, item in enumerate(sheet.instrument.items) if item.scales]


def cases_of(sheet: AnswerSheet) -> np.ndarray:
    """The case of each run. The two orders of an instruction are one case; a repeat of one presentation is its own."""
    return np.arange(sheet.runs) if sheet.questionnaire.is_fixed else sheet.instructions


def basis_of(sheet: AnswerSheet) -> Basis:
    return Basis.SAMPLING_NOISE if sheet.questionnaire.is_fixed else Basis.WORDING


def order_names(sheet: AnswerSheet) -> np.ndarray:
    return np.where(sheet.reversed, "reversed", "forward")
