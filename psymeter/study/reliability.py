"""The reliability of a study's questionnaires."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from psymeter.analysis.consistency import subject_consistency
from psymeter.analysis.populations.members import find_populations
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.analysis.questionnaires.reliability import run_reliability, runs_needed
from psymeter.analysis.verdicts.style import response_styles
from psymeter.core.errors import InputError
from psymeter.store.cells import Population
from psymeter.study.results import load_study


@dataclass(frozen=True)
class Reliability:
    agreement: pd.DataFrame  # for each subject and instrument: ICC(A,1) and variance shares
    precision: pd.DataFrame  # for each subject and scale: the runs needed
    consistency: (
        pd.DataFrame
    )  # for each scale, within each model or across models: alpha, omega and item-total correlations
    style: pd.DataFrame  # for each subject and instrument: the evidence behind the verdicts
    populations: Sequence[Population] = ()


def reliability(
    folder: str | Path, *, scoring: Scoring = "likeliest", precision: float | str | None = None
) -> Reliability:
    """`precision` is the wanted half-width of an interval, in points or as a share of the scale ("5%", the default)."""
    results = load_study(folder)
    sheets = results.sheets
    if not sheets:
        raise InputError(f"{folder} holds no questionnaires. Give it some with: psymeter run --model M --out {folder}")
    return Reliability(
        run_reliability(sheets, scoring=scoring, precision=precision),
        runs_needed(sheets, scoring=scoring, precision=precision),
        subject_consistency(sheets, scoring=scoring, subjects=results.subjects),
        response_styles(sheets, scoring=scoring),
        find_populations(results.subjects),
    )
