"""Short names for subjects and measures, which never make two different things look the same."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from psymeter.analysis.columns import MEASURE_COLUMNS
from psymeter.core.drawing.style import wrap
from psymeter.models.spec import Subject

NAME_WIDTH = 48
LABEL_WIDTH = 28
TWO_LINE_SUBJECTS = 16  # a figure of more has room for one line each
_QUALIFIERS = {"form": "{} form", "mode": "{} mode", "judge": "judged by {}", "simulator": "simulated by {}"}


def short_names(subjects: Mapping[str, Subject]) -> dict[str, str]:
    """Each label without its provider and organisation, unless the user chose it or another would then match it."""
    short = {label: label if s.name else label.rstrip("/").rpartition("/")[2] for label, s in subjects.items()}
    uses = Counter(short.values())
    return _cut({label: name if uses[name] == 1 else label for label, name in short.items()}, NAME_WIDTH, 1)


def figure_labels(names: Mapping[str, str]) -> dict[str, str]:
    return _cut(names, LABEL_WIDTH, 2 if len(names) <= TWO_LINE_SUBJECTS else 1)


def _cut(names: Mapping[str, str], width: int, lines: int) -> dict[str, str]:
    """Where cutting makes two names alike, each takes its number from the table of subjects."""
    cut = {label: wrap(name, width, lines=lines) for label, name in names.items()}
    uses = Counter(cut.values())
    return {label: f"{name} ({n})" if uses[name] > 1 else name for n, (label, name) in enumerate(cut.items(), 1)}


def measure_titles(scores: pd.DataFrame) -> pd.Series:
    """Each row's label, with whatever sets its measure apart from another of that label."""
    titles = scores["label"].astype(object)
    for label, rows in scores.groupby("label", sort=False):
        keys = rows[MEASURE_COLUMNS].fillna("")
        differing = [column for column in keys if column != "scoring" and keys[column].nunique() > 1]
        for index, key in keys[differing].iterrows() if differing else ():
            parts = [_QUALIFIERS.get(column, "{}").format(key[column]) for column in differing if key[column]]
            titles[index] = f"{label} ({', '.join(parts)})" if parts else label
    return titles
