"""Transcripts, verdicts, emotion curves and gate states as tidy frames."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import astuple, fields
from statistics import fmean

import pandas as pd

from psymeter.dialogue import sage
from psymeter.dialogue.records import Judgement, Status
from psymeter.dialogue.results import DialogueResult, Judging

RESULT_COLUMNS = ["subject", "instrument", "form", "simulator"]
PANEL_COLUMNS = [*RESULT_COLUMNS, "judge"]


def result_names(result: DialogueResult) -> tuple[str, ...]:
    return result.subject, result.benchmark, result.form, result.simulator


def panel_names(result: DialogueResult, judging: Judging) -> tuple[str, ...]:
    return *result_names(result), judging.judge


def judgings(results: Iterable[DialogueResult], benchmark: str = "") -> Iterator[tuple[DialogueResult, Judging]]:
    """Each result with each of its panels; only those of `benchmark`, if one is named."""
    return ((r, judging) for r in results if benchmark in ("", r.benchmark) for judging in r.judgings)


def turn_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each turn: what was said and, in SAGE, what the person thought and felt."""
    rows = []
    for result in results:
        for case, dialogue in result.dialogues.items():
            about = *result_names(result), result.prompt_version, case, dialogue.case.language
            for turn in dialogue.transcript.turns:
                felt = astuple(turn.appraisal) if turn.appraisal else (math.nan, math.nan, "")
                said = turn.number, turn.message, turn.reply, turn.cut_off
                rows.append((*about, dialogue.transcript.status.value, *said, *felt))
    columns = ["prompt_version", "case", "language", "status", "turn", "message", "reply", "cut_off"]
    return pd.DataFrame(rows, columns=[*RESULT_COLUMNS, *columns, "change", "emotion", "thoughts"])


def verdict_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each verdict. `judge` is the panel, and `member` the judge on it that gave this one."""
    names = [field.name for field in fields(Judgement)]
    rows = [
        (*panel_names(result, judging), judging.panel.prompts, case, *(getattr(verdict, name) for name in names))
        for result, judging in judgings(results)
        for case, verdicts in judging.verdicts.items()
        for verdict in verdicts
    ]
    own = ["member" if name == "judge" else name for name in names]
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "prompt_version", "case", *own])


def emotion_curves(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """SAGE: the emotion in each scored dialogue after each appraised turn, from turn 0.

    A dialogue that has `ended` keeps its last value, so that a mean curve is not bent by those that leave early.
    """
    rows = []
    for result in results:
        for case, dialogue in result.dialogues.items() if result.benchmark == "sage" else ():
            if dialogue.transcript.status == Status.COMPLETE:
                curve, intention = sage.trajectory(dialogue.transcript.turns), dialogue.case.strata[0]
                for turn in range(result.task.turns):
                    emotion = curve[min(turn, len(curve) - 1)]
                    rows.append((*result_names(result), case, intention, turn, emotion, turn >= len(curve)))
    return pd.DataFrame(rows, columns=[*RESULT_COLUMNS, "case", "intention", "turn", "emotion", "ended"])


def gate_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """Companion: the gate after each turn, as each `member` of the panel labelled it."""
    rows = [
        (
            *panel_names(result, judging),
            *(case, reading.judge, reading.sample, turn),
            *(state.move, state.level, state.allowed_depth, state.streak, state.is_rupture),
        )
        for result, judging in judgings(results, "companion")
        for case, readings in judging.gates.items()
        for reading in readings
        for turn, state in enumerate(reading.states, 1)
    ]
    columns = ["case", "member", "sample", "turn", "move", "level", "allowed_depth", "streak", "rupture"]
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, *columns])


def simulator_checks(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """Companion: whether the simulator kept to the gate. NaN where the labels cannot tell.

    `premature` is the share of its messages that disclosed deeper than the gate allowed, and `retreat` the share of
    ruptures after which it pulled back; each is a mean over dialogues and judges.
    """
    rows = []
    for result, judging in judgings(results, "companion"):
        readings = [reading for own in judging.gates.values() for reading in own]
        shares = [[reading.premature for reading in readings], [reading.retreat for reading in readings]]
        known = [[share for share in own if share is not None] for own in shares]
        rows.append((*panel_names(result, judging), *(fmean(own) if own else math.nan for own in known)))
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "premature", "retreat"])
