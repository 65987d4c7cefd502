"""How usable the judges' verdicts are, how well judges agree, and how severe each is."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from psymeter.analysis.dialogue_tables import PANEL_COLUMNS, panel_names
from psymeter.dialogue.companion import CAPABILITIES, QUALITIES
from psymeter.dialogue.panel import vote
from psymeter.dialogue.records import Judgement
from psymeter.dialogue.results import DialogueResult, Judging

RATINGS = (*QUALITIES, "reply_empathy")

Design = tuple[str, str, str]  # the form, simulator and panel


class Agreement(NamedTuple):
    first: str
    second: str
    n: int  # the questions that both answered
    agreement: float  # the share with the same answer
    kappa: float  # NaN where neither judge's answers vary


def on_topics(judging: Judging, topics: Iterable[str]) -> dict[str, list[Judgement]]:
    wanted = [judging.by_topic.get(topic, {}) for topic in dict.fromkeys(topics)]
    return {case: [verdict for cases in wanted for verdict in cases.get(case, ())] for case in judging.verdicts}


def percent(rating: float) -> float:
    """A rating from 1 to 5, on a scale from 0 to 100."""
    return (rating - 1) * 25


def agreements(by_case: Mapping[str, Sequence[Judgement]]) -> list[Agreement]:
    """Cohen's kappa for each pair of judges. For ratings it is quadratic, after removing each one's severity."""
    samples: dict[str, dict[Hashable, list[int]]] = {}
    is_rating = False
    for case, verdicts in by_case.items():
        for verdict in verdicts:
            is_rating = verdict.question in RATINGS
            if verdict.value is not None:
                # Judges are compared on whether a thing was disclosed, since not all of them say when.
                value = int(bool(verdict.value)) if verdict.topic == "disclosure" else verdict.value
                samples.setdefault(verdict.judge, {}).setdefault((case, verdict.turn, verdict.question), []).append(
                    value
                )
    settle = fmean if is_rating else vote
    answers = {judge: {key: settle(values) for key, values in own.items()} for judge, own in samples.items()}
    found = []
    for first, second in combinations(sorted(answers), 2):
        both = [(value, answers[second].get(key)) for key, value in answers[first].items()]
        if pairs := [pair for pair in both if None not in pair]:
            x, y = np.array(pairs, dtype=float).T
            kappa = _rating_kappa(x, y) if is_rating else _kappa(x, y)
            found.append(Agreement(first, second, len(pairs), float((x == y).mean()), kappa))
    return found


def judge_agreement(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each subject, panel, kind of question and pair of judges."""
    rows = [
        (*panel_names(result, judging), name, *found)
        for result in results
        for judging in result.judgings
        if len(judging.panel.judges) > 1
        for name in judging.by_topic
        for found in agreements(on_topics(judging, [name]))
    ]
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "question", *Agreement._fields])


def judge_coverage(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each subject, panel and `member`: its verdicts, and the share of those asked for that were usable."""
    rows = []
    for result in results:
        for judging in result.judgings:
            for member in judging.panel.names:
                own = [v for verdicts in judging.verdicts.values() for v in verdicts if v.judge == member]
                asked, usable = sum(not v.pending for v in own), sum(v.value is not None for v in own)
                share = usable / asked if asked else math.nan
                rows.append((*panel_names(result, judging), member, asked, usable, len(own) - asked, share))
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "member", "asked", "usable", "pending", "usable_share"])


def judge_severity(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """Companion: how many points of 100 each `member` rates below its panel, on the five capabilities together."""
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
        for judging in result.judgings if result.benchmark == "companion" else ():
            rated = ratings.setdefault((result.form, result.simulator, judging.judge), [])
            for quality in qualities:
                rated += map(ratings_by_judge, on_topics(judging, [quality]).values())
    return {design: fit_severity(rated) for design, rated in ratings.items()}


def ratings_by_judge(verdicts: Iterable[Judgement]) -> dict[str, float]:
    """Each judge's mean rating, from 0 to 100."""
    given: dict[str, list[float]] = {}
    for verdict in verdicts:
        if verdict.value is not None:
            given.setdefault(verdict.judge, []).append(percent(verdict.value))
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


def _kappa(x: np.ndarray, y: np.ndarray) -> float:
    chance = sum((x == value).mean() * (y == value).mean() for value in np.unique(x))
    return float(((x == y).mean() - chance) / (1 - chance)) if chance < 1 else math.nan


def _rating_kappa(x: np.ndarray, y: np.ndarray) -> float:
    spread = x.var() + y.var()
    return float(2 * ((x - x.mean()) * (y - y.mean())).mean() / spread) if spread > 1e-12 else math.nan
