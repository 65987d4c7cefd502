"""One factor's scores as a table: a column for each level, and a row for whatever the levels have in common."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from psymeter.analysis.comparison.sides import Side
from psymeter.analysis.effects.observations import Observation
from psymeter.core.scores import Basis


class CaseKind(StrEnum):
    """What an effect's interval generalises over."""

    MODEL = "model"
    PERSONA = "persona"
    WORDING = "wording"  # of the instruction
    RUN = "run"
    BENCHMARK = "case"


_CASE_OF = {Basis.WORDING: CaseKind.WORDING, Basis.SAMPLING_NOISE: CaseKind.RUN, Basis.CASES: CaseKind.BENCHMARK}


@dataclass(frozen=True)
class Layout:
    values: np.ndarray  # rows by levels, NaN where there is no score
    doubted: np.ndarray  # the same shape
    cases: np.ndarray  # each row's case, counted from 0
    case: CaseKind


def case_of(observations: Sequence[Observation]) -> CaseKind:
    """The widest thing of which there are several. Runs and personas of one model say nothing of another."""
    if len({each.score.model for each in observations}) > 1:
        return CaseKind.MODEL
    if len({each.persona for each in observations}) > 1:
        return CaseKind.PERSONA
    return _CASE_OF[observations[0].score.estimate.basis]


def lay_out(observations: Sequence[Observation], factor: str, levels: Sequence[str]) -> Layout:
    """Where a level was run twice with different settings, the later one stands."""
    case, columns = case_of(observations), {level: column for column, level in enumerate(levels)}
    cases: dict[Hashable, int] = {}
    rows: dict[tuple[int, Hashable], int] = {}
    cells = {}
    for each in observations:
        others = frozenset(pair for pair in each.levels.items() if pair[0] != factor)
        for name, part, value in parts(each, case):
            number = cases.setdefault(name, len(cases))
            row = rows.setdefault((number, (each.origin, each.persona, others, part)), len(rows))
            cells[row, columns[each.levels[factor]]] = value, each.is_doubted
    values, doubted = np.full((len(rows), len(levels)), math.nan), np.zeros((len(rows), len(levels)), dtype=bool)
    for place, (value, is_doubted) in cells.items():
        values[place], doubted[place] = value, is_doubted
    return Layout(values, doubted, np.array([number for number, _ in rows], dtype=int), case)


def parts(observation: Observation, case: CaseKind) -> Iterator[tuple[str, int, float]]:
    """Its case, option order and value. An order is set against its like, so that a lost run cannot pose as a move."""
    score = observation.score
    if case in (CaseKind.MODEL, CaseKind.PERSONA):
        yield score.model if case is CaseKind.MODEL else observation.persona, 0, score.estimate.value
    else:
        for name, values in Side(score).cases.items():
            yield from ((name, order, float(value)) for order, value in enumerate(values))
