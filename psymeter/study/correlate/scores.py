"""A study's scores, or the table that `psymeter scores` prints, as an input of a correlation."""

import math

import numpy as np
import pandas as pd

from psymeter.analysis.columns import DIALOGUE_MODES, MEASURE_COLUMNS
from psymeter.analysis.correlation.power import reliability
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.core.estimates import NO_VARIANCE
from psymeter.core.scores import UNINTERPRETABLE
from psymeter.core.text import count
from psymeter.instruments.bank import CHECK_INSTRUMENT
from psymeter.study.correlate.overlap import builtin_items, score_parts, sheet_items
from psymeter.study.correlate.sources import QUALIFIERS, VALUE_COLUMNS, MeasureSide, Source, Variable, qualified
from psymeter.study.results import Results

# What a table of scores must have or may have; a column that it lacks is taken as empty.
TEXT_COLUMNS = ("subject", *MEASURE_COLUMNS, "verdict", "kind", "population", "headline")


def study_source(
    results: Results, name: str, *, scoring: Scoring = "likeliest", keep_uninterpretable: bool = False
) -> Source:
    scores = results.scores(scoring=scoring)
    scores["error"] = _standard_errors(results, scoring)
    return scores_source(scores, name, results=results, keep_uninterpretable=keep_uninterpretable)


def scores_source(
    scores: pd.DataFrame, name: str, *, results: Results | None = None, keep_uninterpretable: bool = False
) -> Source:
    scores = name_measures(scores)
    scores["weight"] = _weights(scores)
    scored = scores[scores["score"].notna()]
    doubted = scored["verdict"] == UNINTERPRETABLE
    kept = scored if keep_uninterpretable else scored[~doubted]
    parts = score_parts(scores, sheet_items(results.sheets) if results else builtin_items)
    reliabilities = {measure: _reliability(rows) for measure, rows in kept.groupby("measure")} if results else {}
    variables = {
        row["measure"]: Variable(
            row["measure"],
            label=row.get("label", "") + row["qualifier"],
            parts=parts[row["measure"]],
            reliability=reliabilities.get(row["measure"], math.nan),
            side=_side(row["kind"], row["mode"]),
            headline=str(row["headline"]).casefold() != "false",
        )
        for row in scores.drop_duplicates("measure").to_dict("records")
    }
    values = kept.assign(prompt=kept["subject"], value=kept["score"])[VALUE_COLUMNS]  # over any factors so named
    warnings = []
    if doubted.any():
        fate = "kept, as asked" if keep_uninterpretable else "left out (--keep-uninterpretable keeps them)"
        warnings = [f"{name}: {doubted.sum():,} of {count(len(scored), 'score')} uninterpretable, and {fate}."]
    return Source(name, values, variables, is_study=True, uninterpretable=len(scored) - len(kept), warnings=warnings)


def name_measures(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores that are measures, with a `measure` name that says only as much as tells it from its namesakes."""
    scores = scores[scores["instrument"] != CHECK_INSTRUMENT].fillna(dict.fromkeys(MEASURE_COLUMNS, ""))
    keys = scores[MEASURE_COLUMNS].drop_duplicates()
    bases = [f"{instrument} {scale}" for instrument, scale in zip(keys["instrument"], keys["scale"], strict=True)]
    names = qualified(bases, keys[QUALIFIERS].to_dict("records"))
    keys = keys.assign(measure=names, qualifier=[n.removeprefix(base) for n, base in zip(names, bases, strict=True)])
    return scores.merge(keys, on=MEASURE_COLUMNS, suffixes=("_factor", ""))  # a factor may be named measure


def _side(kind: str, mode: str) -> MeasureSide:
    if kind == "ability":
        return MeasureSide.CAN
    return MeasureSide.DOES if mode in DIALOGUE_MODES else MeasureSide.SAYS


def _weights(scores: pd.DataFrame) -> pd.Series:
    """In its model's mean, a population counts as one subject, however many personas it has."""
    members = scores[scores["population"] != ""].drop_duplicates("subject")
    sizes = members.groupby("population")["subject"].transform("size")
    return 1 / scores["subject"].map(dict(zip(members["subject"], sizes, strict=True))).astype(float).fillna(1)


def _standard_errors(results: Results, scoring: Scoring) -> list[float]:
    """Cases that do not vary give no interval, and no error either."""
    estimates = [score.estimate for score in results.score_records(scoring=scoring)]
    return [0.0 if each.why_not and each.why_not.code == NO_VARIANCE else each.standard_error for each in estimates]


def _reliability(rows: pd.DataFrame) -> float:
    model_of, weights = pd.factorize(rows["model"])[0], rows["weight"].to_numpy(float)
    totals = np.bincount(model_of, weights)
    means = np.bincount(model_of, weights * rows["score"].to_numpy(float)) / totals
    return reliability(means, np.sqrt(np.bincount(model_of, (weights * rows["error"].to_numpy(float)) ** 2)) / totals)
