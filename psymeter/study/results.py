"""Everything that can be derived from a study folder, offline."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from psymeter.administer.answers import AnswerSheet, read_sheets
from psymeter.analysis.dialogue_scores import dialogue_scores
from psymeter.analysis.scores import Scoring, questionnaire_scores
from psymeter.dialogue.results import DialogueResult, read_dialogues
from psymeter.models.spec import Subject
from psymeter.store.reader import read_study
from psymeter.store.records import Usage


@dataclass(frozen=True)
class Results:
    folder: Path
    subjects: dict[str, Subject]  # by their label in tables
    sheets: list[AnswerSheet]
    dialogues: list[DialogueResult]
    usage: list[Usage]
    software: list[tuple[str, str]]
    _scores: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False, compare=False)

    def scores(self, *, scoring: Scoring = "likeliest") -> pd.DataFrame:
        """A row for each subject and scale, dialogue benchmarks included."""
        if scoring not in self._scores:
            asked, observed = questionnaire_scores(self.sheets, scoring=scoring), dialogue_scores(self.dialogues)
            tables = [table for table in (asked, observed) if len(table)] or [asked]
            columns = list(dict.fromkeys([*asked.columns, *tables[-1].columns]))
            self._scores[scoring] = pd.concat(tables, ignore_index=True).reindex(columns=columns)
        return self._scores[scoring].copy()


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
