"""Short names for subjects and measures, which never make two different things look the same."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from psymeter.analysis.columns import MEASURE_COLUMNS
from psymeter.models.spec import Subject
from psymeter.reports.figures.style import wrap

LABEL_WIDTH = 28
_QUALIFIERS = {"form": "{} form", "mode": "{} mode", "judge": "judged by {}", "simulator": "simulated by {}"}


def short_names(subjects: Mapping[str, Subject]) -> dict[str, str]:
    """Each label without its provider and organisation, unless the user chose it or another would then match it."""
    short = {label: label if s.name else label.rstrip("/").rpartition("/")[2] for label, s in subjects.items()}
    uses = Counter(short.values())
    return {label: name if uses[name] == 1 else label for label, name in short.items()}


def figure_labels(names: Mapping[str, str]) -> dict[str, str]:
    """One line for each name. Where cutting makes two alike, each takes its number from the table of subjects."""
    cut = {label: wrap(name, LABEL_WIDTH, lines=1) for label, name in names.items()}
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
