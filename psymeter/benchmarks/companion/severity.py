"""How severe each judge's ratings are, apart from the quality of the dialogues that it rated."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from psymeter.dialogue.records import Judgement
from psymeter.dialogue.results import PANEL_COLUMNS, DialogueResult
from psymeter.dialogue.scales import rating_as_percent

CAPABILITIES = (
    "holding_ambiguity",
    "selfobject_responsiveness",
    "positive_resonance",
    "calibrated_challenge",
    "emotion_regulation",
)
WARMTH = "surface_warmth"
QUALITIES = (*CAPABILITIES, WARMTH)

Design = tuple[str, str, str]  # the form, simulator and panel


def judge_severity(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """How many points of 100 each `member` rates below its panel, on the five capabilities together."""
    rows = [
        ("companion", *design, member, value)
        for design, by_member in severities(results, CAPABILITIES).items()
        if len(by_member) > 1
        for member, value in by_member.items()
    ]
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS[1:], "member", "severity"])


def severities(results: Iterable[DialogueResult], qualities: Iterable[str]) -> dict[Design, dict[str, float]]:
    """Each judge's severity, from all subjects' dialogues under one design."""
    ratings: dict[Design, list[dict[str, float]]] = {}
    for result in results:
        for judging in result.judgings:
            rated = ratings.setdefault((result.form, result.simulator, judging.judge), [])
            for quality in qualities:
                rated += map(ratings_by_judge, judging.on_topics([quality]).values())
    return {design: fit_severity(rated) for design, rated in ratings.items()}


def ratings_by_judge(verdicts: Iterable[Judgement]) -> dict[str, float]:
    """Each judge's mean rating, from 0 to 100."""
    given: dict[str, list[float]] = {}
    for verdict in verdicts:
        if verdict.value is not None:
            given.setdefault(verdict.judge, []).append(rating_as_percent(verdict.value))
    return {judge: fmean(values) for judge, values in given.items()}


def fit_severity(dialogues: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Least squares on rating = the dialogue's quality - the judge's severity, with severities that sum to 0.

    Judges are compared only on dialogues that both rated, so missing verdicts do not pass for leniency.
    """
    judges = sorted({judge for ratings in dialogues for judge in ratings})
    links, gaps = np.zeros((len(judges), len(judges))), np.zeros(len(judges))
    for ratings in filter(None, dialogues):
        present, values = [judges.index(judge) for judge in ratings], np.array(list(ratings.values()))
        links[np.ix_(present, present)] += np.eye(len(present)) - 1 / len(present)
        gaps[present] += values.mean() - values
    fitted = np.linalg.lstsq(links, gaps, rcond=1e-9)[0] if judges else gaps
    return dict(zip(judges, fitted.round(9).tolist(), strict=True))
