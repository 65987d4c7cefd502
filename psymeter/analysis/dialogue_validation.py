"""Partners' and judges' ratings beside SAGE's emotion, and beside what subjects say of themselves."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from psymeter.analysis.dialogue_measures import OVERALL, dialogue_measures
from psymeter.analysis.dialogue_scores import measure_columns
from psymeter.analysis.estimates import CONFIDENCE, varies
from psymeter.dialogue.results import DialogueResult

ALL_SUBJECTS = "all subjects"
MIN_DIALOGUES = 4  # Fisher's interval has n - 3 degrees of freedom
PUBLISHED_R = 0.818  # of final emotion with a short Barrett-Lennard inventory (arXiv:2505.02847)
RELATIONSHIP_SCALES = ("regard", "congruence")

_PAIR_COLUMNS = ["subject", "form", "simulator", "measure", "rater", "published", "case", "emotion", "rating"]


def sage_pairs(results: Sequence[DialogueResult]) -> pd.DataFrame:
    """A row for each SAGE dialogue and rating of it: its final `emotion`, and the partner's or the judges' `rating`."""
    rows, emotions = [], {}
    for measure in dialogue_measures([result for result in results if result.benchmark == "sage"]):
        result, columns = measure.result, measure_columns(measure)
        if not measure.ratings and measure.scale == OVERALL:
            emotions = {case: measure.cells[case].score for case in measure.scored}
        elif measure.judging or measure.headline:
            label, published = measure.label, math.nan
            if measure.ratings:
                instrument = measure.ratings.instrument
                named = " ".join([instrument.id, instrument.name, *instrument.scale_items]).lower()
                is_relationship = any(word in named for word in ("blri", "barrett", *RELATIONSHIP_SCALES))
                label, published = f"{label} ({measure.ratings.wording})", PUBLISHED_R if is_relationship else math.nan
            about = (
                result.subject,
                result.form,
                result.simulator,
                label,
                columns["judge"] or result.simulator,
                published,
            )
            rows += [(*about, case, emotions[case], measure.cells[case].score) for case in measure.scored]
    return pd.DataFrame(rows, columns=_PAIR_COLUMNS)


def sage_validation(results: Sequence[DialogueResult]) -> pd.DataFrame:
    """Pearson's r of final emotion with each rating, across dialogues, beside the `published` one where there is one.

    Where several subjects met the same personas, a row for "all subjects" pools them. Its dialogues are not
    independent, so its interval counts each persona once.
    """
    rows, design = [], ["form", "simulator", "measure", "rater"]
    for names, pairs in sage_pairs(results).groupby(design, sort=False):
        groups = list(pairs.groupby("subject", sort=False))
        for subject, own in groups + [(ALL_SUBJECTS, pairs)] * (len(groups) > 1):
            found = _pearson(own["emotion"].to_numpy(), own["rating"].to_numpy(), own["case"].nunique())
            rows.append((subject, *names, len(own), *found, own["published"].iloc[0]))
    return pd.DataFrame(rows, columns=["subject", *design, "n", "r", "ci_low", "ci_high", "note", "published"])


def self_and_partner(scores: pd.DataFrame) -> pd.DataFrame:
    """From a table of scores, each partner's rating beside any self-rating on that scale (`self_*`)."""
    keys, shown = ["subject", "instrument", "scale"], ["form", "score", "ci_low", "ci_high", "verdict"]
    partner = scores.loc[scores["kind"] == "partner", [*keys, "label", "simulator", *shown]]
    own = scores.loc[scores["kind"] == "questionnaire", [*keys, "mode", *shown]]
    return partner.merge(own.rename(columns={name: f"self_{name}" for name in ["mode", *shown]}), on=keys, how="left")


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
