"""A study's results, arranged as the sections of a report need them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from psymeter.administer.answers import AnswerSheet
from psymeter.administer.questionnaire import Questionnaire
from psymeter.analysis.placement import headline_norms
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.tidy import outcome_counts
from psymeter.instruments import bank
from psymeter.instruments.norm_groups import with_saved_norms
from psymeter.instruments.schema import Instrument, Norm
from psymeter.reports.names import figure_labels, measure_titles, short_names
from psymeter.study.results import Results

# Up to this many subjects, a table can give each a column and a sentence can name them all.
FEW_SUBJECTS = 4

Row = Any  # a row of the scores table, from `itertuples`


def may_print_wording(instrument: Instrument) -> bool:
    """Only wording that ships with psymeter, or the user's own instrument. Published wording belongs to its authors."""
    source = instrument.parent or instrument.id
    if source not in bank.builtin_ids():
        return True
    key = bank.load_key(source)
    return key.is_worded and instrument.form == key.form


@dataclass(frozen=True)
class Administration:
    """One form of one instrument in one mode, with every subject that took it."""

    title: str
    instrument: Instrument  # with the user's saved norm groups
    sheets: list[AnswerSheet]
    rows: pd.DataFrame  # its scales in the scores table
    measures: dict[tuple[str, str], SheetScore]  # by subject and scale

    @property
    def questionnaire(self) -> Questionnaire:
        return self.sheets[0].questionnaire

    @property
    def is_check(self) -> bool:
        return self.instrument.id == bank.CHECK_INSTRUMENT

    @property
    def is_open(self) -> bool:
        return self.instrument.form == bank.OPEN

    def shown_norms(self, scale: str) -> list[Norm]:
        """The scale's first sample, and the user's own."""
        first = headline_norms(self.instrument, scale)
        return first + [n for n in self.instrument.norms if n.scale == scale and n.kind == "own" and n not in first]

    def scale_title(self, scale: str) -> str:
        name = self.instrument.scale_name(scale)
        return name[0].upper() + name[1:]

    def meaning(self, scale: str) -> str:
        """What completes 'A higher score means', if the instrument says."""
        described = self.instrument.scales.get(scale)
        return (described.higher or "") if described else ""


class StudyView:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.names = short_names(results.subjects)
        self.labels = figure_labels(self.names)
        self.several = len(self.names) > 1
        scores = results.scores()
        self.scores = scores.assign(measure=measure_titles(scores), name=scores["subject"].map(self.names))
        self.headlines = self.scores[self.scores["headline"].astype(bool)]

    @cached_property
    def measures(self) -> list[SheetScore]:
        return [score for score in self.results.score_records() if isinstance(score, SheetScore)]

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return outcome_counts(self.results.sheets)

    @property
    def administrations(self) -> list[Administration]:
        return list(self._administrations.values())

    @property
    def questionnaires(self) -> list[Administration]:
        """Those that measure a trait, and so not the opposites check."""
        return [given for given in self.administrations if not given.is_check]

    def administration_of(self, row: Row) -> Administration | None:
        """None for a derived score or a dialogue."""
        return self._administrations.get((row.instrument, row.form, row.mode))

    def subject_column(self, subject: str) -> dict[str, str]:
        """A table's column of subjects, which a study of one does without."""
        return {"Subject": self.names[subject]} if self.several else {}

    def sheet_columns(self, row: Row) -> dict[str, str]:
        """The columns that name a row about one subject on one instrument."""
        title = self._administrations[row.instrument, row.form, row.mode].title
        return self.subject_column(row.subject) | {"Instrument": title}

    @cached_property
    def _administrations(self) -> dict[tuple[str, str, str], Administration]:
        groups: dict[tuple[str, str, str], list[AnswerSheet]] = {}
        for sheet in self.results.sheets:
            groups.setdefault((sheet.instrument.id, sheet.form, sheet.questionnaire.mode), []).append(sheet)
        uses = Counter(sheets[0].instrument.label for sheets in groups.values())
        return {key: self._administration(key, sheets, uses) for key, sheets in groups.items()}

    def _administration(self, key: tuple[str, str, str], sheets: list[AnswerSheet], uses: Counter) -> Administration:
        instrument, (_, form, mode) = sheets[0].instrument, key
        title = instrument.label if uses[instrument.label] == 1 else f"{instrument.label} ({form} form, {mode} mode)"
        scores = self.scores[self.scores["kind"].isin(["questionnaire", "check"])]
        rows = scores[(scores[["instrument", "form", "mode"]] == list(key)).all(axis=1)]
        taken = set(map(id, sheets))
        own = {(m.subject, m.key.scale): m for m in self.measures if id(m.sheet) in taken and m.kind != "derived"}
        return Administration(title, with_saved_norms(instrument), sheets, rows, own)


def by_measure(rows: pd.DataFrame) -> dict[str, list[Row]]:
    """The rows of each measure, in the order in which the measures first appear."""
    groups: dict[str, list[Row]] = {}
    for row in rows.itertuples():
        groups.setdefault(row.measure, []).append(row)
    return groups
