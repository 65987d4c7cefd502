"""Everything that can be derived from a study folder, offline."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from psymeter.administer.answers import AnswerSheet, read_sheets
from psymeter.analysis.dialogue_bridge import dialogue_score_records
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.analysis.questionnaires.scores import sheet_scores
from psymeter.analysis.table import score_table, with_factors
from psymeter.core.scores import Score
from psymeter.core.text import count
from psymeter.dialogue.results import DialogueResult, read_dialogues
from psymeter.models.spec import Subject
from psymeter.store.reader import read_study
from psymeter.store.records import Usage


@dataclass(frozen=True, repr=False)
class Results:
    folder: Path
    subjects: dict[str, Subject]  # by their label in tables
    sheets: list[AnswerSheet]
    dialogues: list[DialogueResult]
    usage: list[Usage]
    software: list[tuple[str, str]]
    _records: dict[str, list[Score]] = field(default_factory=dict, compare=False)
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict, compare=False)

    def score_records(self, *, scoring: Scoring = "likeliest") -> list[Score]:
        """A score for each subject and scale, dialogue benchmarks included."""
        if scoring not in self._records:
            asked, observed = sheet_scores(self.sheets, scoring=scoring), dialogue_score_records(self.dialogues)
            self._records[scoring] = [*asked, *observed]
        return list(self._records[scoring])

    def scores(self, *, scoring: Scoring = "likeliest") -> pd.DataFrame:
        """The same as a table, with each subject's persona and factors."""
        if scoring not in self._tables:
            self._tables[scoring] = with_factors(score_table(self.score_records(scoring=scoring)), self.subjects)
        return self._tables[scoring].copy()

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}, {count(len(self.subjects), 'subject')})"


def load_study(folder: str | Path) -> Results:
    """Read a study, which may still be running, and derive its answers from the raw replies."""
    with read_study(folder) as study:
        sheets, dialogues = read_sheets(study), read_dialogues(study)
        present = {sheet.subject for sheet in sheets} | {dialogue.subject for dialogue in dialogues}
        subjects = {label: subject for label, subject in study.subjects().items() if label in present}
        return Results(study.folder, subjects, sheets, dialogues, study.usage(), study.software())


def scores(folder: str | Path, *, scoring: Scoring = "likeliest") -> pd.DataFrame:
    """The scores of a study, each with its interval and verdict."""
    return load_study(folder).scores(scoring=scoring)
