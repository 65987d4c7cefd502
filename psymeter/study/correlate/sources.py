"""One input of a correlation, as the values of named measures."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import pandas as pd

from psymeter.analysis.correlation.means import ModelMeans
from psymeter.analysis.correlation.pairs import MeasurePair
from psymeter.core.text import count

VALUE_COLUMNS = ["model", "prompt", "measure", "value", "weight"]
QUALIFIERS = ["form", "mode", "scoring", "judge", "simulator"]


class MeasureSide(StrEnum):
    """What a measure shows of a model."""

    SAYS = "says"  # of itself, on a questionnaire
    CAN = "can"  # on an ability test
    DOES = "does"  # in dialogues


class PairQuestion(StrEnum):
    """The `question` column of a table of pairs."""

    SAYS_DOES = "says-does"
    CAN_DOES = "can-does"
    SAYS_CAN = "says-can"


_QUESTIONS: dict[frozenset[MeasureSide | None], PairQuestion] = {
    frozenset({MeasureSide.SAYS, MeasureSide.DOES}): PairQuestion.SAYS_DOES,
    frozenset({MeasureSide.CAN, MeasureSide.DOES}): PairQuestion.CAN_DOES,
    frozenset({MeasureSide.SAYS, MeasureSide.CAN}): PairQuestion.SAYS_CAN,
}


@dataclass(frozen=True)
class Variable:
    """A measure, with what a correlation needs to know of it."""

    name: str
    label: str = ""  # in words, for a report
    parts: frozenset[str] = frozenset()  # what it was worked out from; measures with one in common must correlate
    reliability: float = math.nan
    side: MeasureSide | None = None  # None for a table's column
    headline: bool = True

    def paired_with(self, other: "Variable") -> MeasurePair:
        return MeasurePair(self.name, other.name, shares_items=not self.parts.isdisjoint(other.parts))

    def question_with(self, other: "Variable") -> str:
        return _QUESTIONS[sides].value if (sides := frozenset({self.side, other.side})) in _QUESTIONS else ""


@dataclass(frozen=True)
class Source:
    name: str
    values: pd.DataFrame  # VALUE_COLUMNS, with a row for each known value; "prompt" is "" where none is named
    variables: dict[str, Variable]
    is_study: bool = False  # so that its prompts are subjects, each of which may take any measure
    uninterpretable: int = 0  # scores left out of `values`
    notes: Sequence[str] = field(default_factory=list)
    warnings: Sequence[str] = field(default_factory=list)

    def renamed(self, names: Mapping[str, str]) -> "Source":
        variables = [replace(variable, name=names.get(name, name)) for name, variable in self.variables.items()]
        values = self.values.assign(measure=[names.get(name, name) for name in self.values["measure"]])
        return replace(self, values=values, variables={variable.name: variable for variable in variables})


def prompt_means(sources: Sequence[Source]) -> pd.DataFrame:
    """A column for each measure, and a row for each model and prompt."""
    return _by_prompt(sources, "value", "mean")


def model_means(sources: Sequence[Source]) -> ModelMeans:
    studies = {name: source.name for source in sources if source.is_study for name in source.variables}
    return ModelMeans(prompt_means(sources), weights=_by_prompt(sources, "weight", "sum"), studies=studies)


def matching_notes(means: ModelMeans, pairs: Sequence[MeasurePair], held: Sequence[str] = ()) -> list[str]:
    narrowed = list(filter(None, (means.narrowed([pair.x, pair.y, *held]) for pair in pairs)))
    models = dict.fromkeys(model for own in narrowed for model in own)
    note = (
        f"Both sides of a pair average the same subjects. In {count(len(narrowed), 'pair')}, that leaves out subjects "
        f"of {count(len(models), 'model')} with a score on one side only."
    )
    return [note] if narrowed else []


def qualified(bases: Sequence[str], settings: Sequence[Mapping[str, str]]) -> list[str]:
    """Each name, followed by those of its settings that differ among the measures of that name."""
    seen = {(base, *setting) for base, own in zip(bases, settings, strict=True) for setting in own.items()}
    variety = Counter((base, key) for base, key, _ in seen)
    names = []
    for base, own in zip(bases, settings, strict=True):
        told = [f"{key} {value}" for key, value in own.items() if value and variety[base, key] > 1]
        names.append(f"{base} ({', '.join(told)})" if told else base)
    return names


def _by_prompt(sources: Sequence[Source], column: str, combine: str) -> pd.DataFrame:
    values = pd.concat([source.values for source in sources]).astype({column: float})
    table = values.groupby(["model", "prompt", "measure"])[column].agg(combine).unstack("measure")
    return table.reindex(columns=[name for source in sources for name in source.variables]).rename_axis(columns=None)
