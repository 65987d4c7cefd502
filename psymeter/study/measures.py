"""One input of a correlation, as the values of named measures; and how a study's scores become one."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from psymeter.analysis.columns import DIALOGUE_MODES, MEASURE_COLUMNS
from psymeter.analysis.correlation.power import reliability
from psymeter.analysis.points import Scoring
from psymeter.core.estimates import NO_VARIANCE
from psymeter.core.text import count
from psymeter.instruments.bank import CHECK_INSTRUMENT
from psymeter.study.overlap import builtin_items, score_parts, sheet_items
from psymeter.study.results import Results

VALUE_COLUMNS = ["model", "prompt", "measure", "value"]
QUALIFIERS = ["form", "mode", "scoring", "judge", "simulator"]


@dataclass(frozen=True)
class Measure:
    name: str
    label: str = ""  # in words, for a report
    parts: frozenset[str] = frozenset()  # what it was worked out from; measures with one in common must correlate
    reliability: float = math.nan
    observed: bool = False  # scored from dialogues
    headline: bool = True

    def shares_items(self, other: "Measure") -> bool:
        return not self.parts.isdisjoint(other.parts)


@dataclass(frozen=True)
class Source:
    name: str
    values: pd.DataFrame  # VALUE_COLUMNS, with a row for each known value; "prompt" is "" where none is named
    measures: dict[str, Measure]
    uninterpretable: int = 0  # scores left out of `values`
    notes: Sequence[str] = field(default_factory=list)
    warnings: Sequence[str] = field(default_factory=list)

    def renamed(self, names: Mapping[str, str]) -> "Source":
        measures = [replace(measure, name=names.get(name, name)) for name, measure in self.measures.items()]
        values = self.values.assign(measure=[names.get(name, name) for name in self.values["measure"]])
        return replace(self, values=values, measures={measure.name: measure for measure in measures})


def points_of(sources: Sequence[Source], *, by_prompt: bool = False) -> pd.DataFrame:
    """A column for each measure, and a row of means for each model, or for each model and prompt."""
    values = pd.concat([source.values for source in sources]).astype({"value": float})
    cases = ["model", "prompt"] if by_prompt else ["model"]
    means = values.groupby([*cases, "measure"])["value"].mean().unstack("measure")
    return means.reindex(columns=[name for source in sources for name in source.measures]).rename_axis(columns=None)


def study_source(
    results: Results, name: str, *, scoring: Scoring = "likeliest", keep_uninterpretable: bool = False
) -> Source:
    scores = results.scores(scoring=scoring)
    scores["error"] = _standard_errors(results, scoring)
    return scores_source(scores, name, results=results, keep_uninterpretable=keep_uninterpretable)


def scores_source(
    scores: pd.DataFrame, name: str, *, results: Results | None = None, keep_uninterpretable: bool = False
) -> Source:
    """From a table of scores, which needs only the columns that `psymeter scores` is sure to print."""
    scores = name_measures(scores)
    scored = scores[scores["score"].notna()]
    doubted = scored["verdict"] == "uninterpretable"
    kept = scored if keep_uninterpretable else scored[~doubted]
    parts = score_parts(scores, sheet_items(results.sheets) if results else builtin_items)
    errors = {measure: _reliability(rows) for measure, rows in kept.groupby("measure")} if results else {}
    measures = {
        row["measure"]: Measure(
            row["measure"],
            label=row.get("label", "") + row["qualifier"],
            parts=parts[row["measure"]],
            reliability=errors.get(row["measure"], math.nan),
            observed=row["mode"] in DIALOGUE_MODES,
            headline=bool(row.get("headline", True)),
        )
        for row in scores.drop_duplicates("measure").to_dict("records")
    }
    values = kept.rename(columns={"subject": "prompt", "score": "value"})[VALUE_COLUMNS]
    warnings = []
    if doubted.any():
        fate = "kept, as asked" if keep_uninterpretable else "left out (--keep-uninterpretable keeps them)"
        warnings = [f"{name}: {doubted.sum():,} of {count(len(scored), 'score')} uninterpretable, and {fate}."]
    notes = [f"{name}: {note}" for note in uneven_means(values)]
    return Source(name, values, measures, len(scored) - len(kept), notes, warnings)


def name_measures(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores that are measures, with a `measure` name that says only as much as tells it from its namesakes."""
    scores = scores[scores["instrument"] != CHECK_INSTRUMENT].fillna(dict.fromkeys(MEASURE_COLUMNS, ""))
    keys = scores[MEASURE_COLUMNS].drop_duplicates()
    bases = [f"{instrument} {scale}" for instrument, scale in zip(keys["instrument"], keys["scale"], strict=True)]
    names = qualified(bases, keys[QUALIFIERS].to_dict("records"))
    keys = keys.assign(measure=names, qualifier=[n.removeprefix(base) for n, base in zip(names, bases, strict=True)])
    return scores.merge(keys, on=MEASURE_COLUMNS)


def qualified(bases: Sequence[str], settings: Sequence[Mapping[str, str]]) -> list[str]:
    """Each name, followed by those of its settings that differ among the measures of that name."""
    seen = {(base, *setting) for base, own in zip(bases, settings, strict=True) for setting in own.items()}
    variety = Counter((base, key) for base, key, _ in seen)
    names = []
    for base, own in zip(bases, settings, strict=True):
        told = [f"{key} {value}" for key, value in own.items() if value and variety[base, key] > 1]
        names.append(f"{base} ({', '.join(told)})" if told else base)
    return names


def uneven_means(values: pd.DataFrame) -> list[str]:
    """A note, if a model's means do not all rest on the same subjects."""
    subjects = values.groupby(["model", "measure"])["prompt"].agg(frozenset)
    uneven = int((subjects.groupby(level="model").nunique() > 1).sum())
    note = f"For {count(uneven, 'model')}, the means rest on different subjects, as some scores are absent or left out."
    return [note] if uneven else []


def _standard_errors(results: Results, scoring: Scoring) -> list[float]:
    """Cases that do not vary give no interval, and no error either."""
    estimates = [score.estimate for score in results.score_records(scoring=scoring)]
    return [0.0 if each.why_not and each.why_not.code == NO_VARIANCE else each.standard_error for each in estimates]


def _reliability(rows: pd.DataFrame) -> float:
    model_of = pd.factorize(rows["model"])[0]
    subjects = np.bincount(model_of)
    means = np.bincount(model_of, rows["score"].to_numpy(float)) / subjects
    return reliability(means, np.sqrt(np.bincount(model_of, rows["error"].to_numpy(float) ** 2)) / subjects)
