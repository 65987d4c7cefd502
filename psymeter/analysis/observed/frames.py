"""Cases, transcripts and verdicts as tidy frames."""

import math
from collections.abc import Iterable
from dataclasses import astuple

import pandas as pd

from psymeter.core.scores import MeasureKey, Score
from psymeter.dialogue.results import PANEL_COLUMNS, RESULT_COLUMNS, DialogueResult, judgings

_VERDICT_FIELDS = [
    "turn",
    "question",
    "about",
    "judge",
    "sample",
    "value",
    "answer",
    "reason",
    "pending",
    "probability",
]


def case_table(scores: Iterable[Score]) -> pd.DataFrame:
    """A row for each score and case; NaN where the case has none.

    A count's cases are 0 or 1. A total need not be the mean of its cases.
    """
    rows = [(score.subject, *score.key, case, value) for score in scores for case, value in score.by_case.items()]
    return pd.DataFrame(rows, columns=["subject", *MeasureKey._fields, "case", "score"])


def turn_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each turn: what was said and, where the person appraises replies, what they thought and felt."""
    rows = []
    for result in results:
        for case, dialogue in result.dialogues.items():
            about = *result.names, result.prompt_version, case, dialogue.case.language
            for turn in dialogue.transcript.turns:
                felt = astuple(turn.appraisal) if turn.appraisal else (math.nan, math.nan, "")
                said = turn.number, turn.message, turn.reply, turn.cut_off
                rows.append((*about, dialogue.transcript.status.value, *said, *felt))
    columns = ["prompt_version", "case", "language", "status", "turn", "message", "reply", "cut_off"]
    return pd.DataFrame(rows, columns=[*RESULT_COLUMNS, *columns, "change", "emotion", "thoughts"])


def verdict_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each verdict. `judge` is the panel, and `member` the judge on it that gave this one."""
    names = _VERDICT_FIELDS
    rows = [
        (*result.names, judging.judge, judging.panel.prompts, case, *(getattr(verdict, name) for name in names))
        for result, judging in judgings(results)
        for case, verdicts in judging.verdicts.items()
        for verdict in verdicts
    ]
    own = ["member" if name == "judge" else name for name in names]
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "prompt_version", "case", *own])


def self_and_partner(scores: pd.DataFrame) -> pd.DataFrame:
    """From a table of scores, each partner's rating beside any self-rating on that scale (`self_*`)."""
    keys, shown = ["subject", "instrument", "scale"], ["form", "score", "ci_low", "ci_high", "verdict"]
    partner = scores.loc[scores["kind"] == "partner", [*keys, "label", "simulator", *shown]]
    own = scores.loc[scores["kind"] == "questionnaire", [*keys, "mode", *shown]]
    return partner.merge(own.rename(columns={name: f"self_{name}" for name in ["mode", *shown]}), on=keys, how="left")
