"""Emotion curves, and the final emotion beside partners' and judges' ratings of the same dialogues."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from psymeter.benchmarks.sage.emotion import trajectory
from psymeter.benchmarks.sage.scales import emotion_scales, empathy_scale
from psymeter.core.estimates import (
    CONFIDENCE,
    varies,
)
from psymeter.dialogue.partner_scales import partner_scales
from psymeter.dialogue.records import Status
from psymeter.dialogue.results import RESULT_COLUMNS, DialogueResult
from psymeter.dialogue.scales import (
    Scale,
)

ALL_SUBJECTS = "all subjects"
MIN_DIALOGUES = 4  # Fisher's interval has n - 3 degrees of freedom
PUBLISHED_R = 0.818  # of final emotion with a short Barrett-Lennard inventory (arXiv:2505.02847)
RELATIONSHIP_SCALES = ("regard", "congruence")

_PAIR_COLUMNS = ["subject", "form", "simulator", "measure", "rater", "published", "case", "emotion", "rating"]


def emotion_curves(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """The emotion in each scored dialogue after each appraised turn, from turn 0.

    A dialogue that has `ended` keeps its last value, so that a mean curve is not bent by those that leave early.
    """
    rows = []
    for result in results:
        for case, dialogue in result.dialogues.items():
            if dialogue.transcript.status == Status.COMPLETE:
                curve, intention = trajectory(dialogue.transcript.turns), dialogue.case.strata[0]
                for turn in range(result.task.turns):
                    emotion = curve[min(turn, len(curve) - 1)]
                    rows.append((*result.names, case, intention, turn, emotion, turn >= len(curve)))
    return pd.DataFrame(rows, columns=[*RESULT_COLUMNS, "case", "intention", "turn", "emotion", "ended"])


def sage_pairs(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each dialogue and rating of it: its final `emotion`, and the partner's or the judges' `rating`."""
    rows = []
    for result in results:
        emotions = next(emotion_scales(result)).cases
        judged = [empathy_scale(result, judging) for judging in result.judgings]
        for scale in (*judged, *(own for own in partner_scales(result) if own.headline)):
            about = result.subject, result.form, result.simulator, *rating_names(scale), _published(scale)
            rows += [(*about, case, emotions[case].score, scale.cases[case].score) for case in scale.scored]
    return pd.DataFrame(rows, columns=_PAIR_COLUMNS)


def rating_names(scale: Scale) -> tuple[str, str]:
    """Its `measure` and `rater` in these tables."""
    measure = f"{scale.label} ({scale.ratings.wording})" if scale.ratings else scale.label
    return measure, scale.key.judge or scale.key.simulator


def sage_validation(results: Sequence[DialogueResult]) -> pd.DataFrame:
    """Pearson's r of final emotion with each rating, across dialogues, beside the `published` one where there is one.

    Where several subjects met the same personas, a row for "all subjects" pools them. Its dialogues are not
    independent, so its interval counts each persona once.
    """
    rows, design = [], ["form", "simulator", "measure", "rater"]
    for names, pairs in sage_pairs(results).groupby(design, sort=False):
        groups = list(pairs.groupby("subject", sort=False))
        for subject, own in [*groups, (ALL_SUBJECTS, pairs)] if len(groups) > 1 else groups:
            found = _pearson(own["emotion"].to_numpy(), own["rating"].to_numpy(), own["case"].nunique())
            rows.append((subject, *names, len(own), *found, own["published"].iloc[0]))
    return pd.DataFrame(rows, columns=["subject", *design, "n", "r", "ci_low", "ci_high", "note", "published"])


def _published(scale: Scale) -> float:
    if scale.ratings is None:
        return math.nan
    instrument = scale.ratings.instrument
    named = " ".join([instrument.id, instrument.name, *instrument.scale_items]).lower()
    return PUBLISHED_R if any(word in named for word in ("blri", "barrett", *RELATIONSHIP_SCALES)) else math.nan


def _pearson(x: np.ndarray, y: np.ndarray, personas: int) -> tuple[float, float, float, str]:
    from scipy.special import ndtri

    if personas < MIN_DIALOGUES:
        return math.nan, math.nan, math.nan, f"it takes {MIN_DIALOGUES} cases"
    if not (varies(x) and varies(y)):
        return math.nan, math.nan, math.nan, f"the {'rating' if varies(x) else 'final emotion'} does not vary"
    r = float(np.corrcoef(x, y)[0, 1])
    if abs(r) > 1 - 1e-12:
        return r, math.nan, math.nan, "a perfect correlation has no interval"
    margin = ndtri((1 + CONFIDENCE) / 2) / math.sqrt(personas - 3)
    return r, math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin), ""
