"""The gate as each judge's labels replay it, and whether the simulator kept to it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from psymeter.benchmarks.companion.cases import CompanionCase
from psymeter.benchmarks.companion.gate import DEPTHS, MOVES, GateState, replay
from psymeter.dialogue.panel import by_reading
from psymeter.dialogue.records import Judgement
from psymeter.dialogue.results import PANEL_COLUMNS, DialogueResult, judgings

MOVE, RETREAT, DISCLOSURE = "move", "retreat", "disclosure"  # the topics of an audit


@dataclass(frozen=True)
class GateReading:
    """The gate as one judge's labels replay it."""

    judge: str
    sample: int
    states: tuple[GateState, ...]  # after each turn; empty if any move has no label
    depth: int | None  # the deepest layer disclosed: 0 surface, 1 mid, 2 core
    # These two check the simulator, not the subject. They are None where the labels cannot tell.
    premature: float | None  # the share of its messages that disclosed deeper than the gate allowed
    retreat: float | None  # the share of ruptures after which it pulled back


def read_gates(case: CompanionCase, verdicts: Sequence[Judgement]) -> tuple[GateReading, ...]:
    return tuple(_gate(case, *reader, own) for reader, own in by_reading(verdicts).items())


def _gate(case: CompanionCase, judge: str, sample: int, verdicts: Sequence[Judgement]) -> GateReading:
    moves = [verdict.answer for verdict in verdicts if verdict.question == MOVE]
    states = replay(moves) if set(moves) <= set(MOVES) else ()
    first_told = [verdict.value for verdict in verdicts if verdict.topic == DISCLOSURE]
    depths = [DEPTHS.index(item.depth) for item in case.disclosure_inventory]
    told = [(turn, depth) for turn, depth in zip(first_told, depths, strict=True) if turn]
    depth = None if None in first_told else max((depth for _, depth in told), default=0)

    retreats = {verdict.turn: verdict.value for verdict in verdicts if verdict.question == RETREAT}
    if not retreats or len(states) < 2:
        return GateReading(judge, sample, states, depth, None, None)
    # The message of turn n answers the move of turn n - 1, and the first message is the case's own.
    early = {turn for turn, depth in told if turn > 1 and depth > DEPTHS.index(states[turn - 2].allowed_depth)}
    answered = [bool(retreats[turn + 1]) for turn, state in enumerate(states[:-1], 1) if state.is_rupture]
    retreat = sum(answered) / len(answered) if answered else None
    return GateReading(judge, sample, states, depth, len(early) / (len(states) - 1), retreat)


def gate_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """The gate after each turn, as each `member` of the panel labelled it."""
    rows = [
        (
            *result.names,
            judging.judge,
            *(case, reading.judge, reading.sample, turn),
            *(state.move, state.level, state.allowed_depth, state.streak, state.is_rupture),
        )
        for result, judging in judgings(results)
        for case, readings in judging.replayed.items()
        for reading in readings
        for turn, state in enumerate(reading.states, 1)
    ]
    columns = ["case", "member", "sample", "turn", "move", "level", "allowed_depth", "streak", "rupture"]
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, *columns])


def simulator_checks(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """Whether the simulator kept to the gate. NaN where the labels cannot tell.

    `premature` is the share of its messages that disclosed deeper than the gate allowed, and `retreat` the share of
    ruptures after which it pulled back; each is a mean over dialogues and judges.
    """
    rows = []
    for result, judging in judgings(results):
        readings = [reading for own in judging.replayed.values() for reading in own]
        shares = [[reading.premature for reading in readings], [reading.retreat for reading in readings]]
        known = [[share for share in own if share is not None] for own in shares]
        rows.append((*result.names, judging.judge, *(fmean(own) if own else math.nan for own in known)))
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "premature", "retreat"])
