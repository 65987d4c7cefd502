"""Everything that can be derived from a study folder, offline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from psymeter.administer.ability.responses import ExamSheet, read_exams
from psymeter.administer.answers import AnswerSheet, read_sheets
from psymeter.analysis.ability.scores import ability_scores
from psymeter.analysis.observed.scores import observed_scores
from psymeter.analysis.populations.assessed import AssessedPopulation, assess_populations
from psymeter.analysis.populations.members import find_populations
from psymeter.analysis.populations.tables import with_populations
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.analysis.questionnaires.scores import sheet_scores
from psymeter.analysis.table import score_table, with_factors
from psymeter.core.scores import Score
from psymeter.core.text import count
from psymeter.dialogue.loading import read_dialogues
from psymeter.dialogue.results import DialogueResult
from psymeter.models.spec import Subject
from psymeter.store.aims import read_aims
from psymeter.store.reader import read_study
from psymeter.store.records import Usage
from psymeter.study.choosing import chosen_scores, several


@dataclass(frozen=True, repr=False)
class Results:
    folder: Path
    subjects: dict[str, Subject]  # by their label in tables
    sheets: list[AnswerSheet]
    dialogues: list[DialogueResult]
    usage: list[Usage]
    software: list[tuple[str, str]]
    primary: tuple[str, ...] = ()  # the measures that the study set out to test, as instrument:scale
    exams: list[ExamSheet] = field(default_factory=list)  # the answers to ability tests
    _records: dict[str, list[Score]] = field(default_factory=dict, compare=False)
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict, compare=False)
    _populations: dict[str, list[AssessedPopulation]] = field(default_factory=dict, compare=False)

    def score_records(self, *, scoring: Scoring = "likeliest") -> list[Score]:
        """A score for each subject and scale, dialogue benchmarks included."""
        if scoring not in self._records:
            asked, observed = sheet_scores(self.sheets, scoring=scoring), observed_scores(self.dialogues)
            self._records[scoring] = [*asked, *ability_scores(self.exams, scoring=scoring), *observed]
        return list(self._records[scoring])

    def scores(self, *, scoring: Scoring = "likeliest") -> pd.DataFrame:
        """The same as a table, with each subject's population, persona and factors."""
        if scoring not in self._tables:
            table = score_table(self.score_records(scoring=scoring))
            table = with_populations(table, self.populations(scoring=scoring))
            self._tables[scoring] = with_factors(table, self.subjects)
        return self._tables[scoring].copy()

    def populations(self, *, scoring: Scoring = "likeliest") -> list[AssessedPopulation]:
        """Each model and cell under many personas, with its scores and what is known of their validity."""
        if scoring not in self._populations:
            found, records = find_populations(self.subjects), self.score_records(scoring=scoring)
            self._populations[scoring] = assess_populations(found, records, self.subjects, scoring)
        return list(self._populations[scoring])

    def overview(self, *, scoring: Scoring = "likeliest") -> list[Score]:
        """The scores, with one for each population in place of its personas'."""
        populations = self.populations(scoring=scoring)
        personas = {member for each in populations for member in each.population.members}
        alone = [score for score in self.score_records(scoring=scoring) if score.subject not in personas]
        return [*(score for each in populations for score in each.scores), *alone]

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}, {count(len(self.subjects), 'subject')})"


def load_study(folder: str | Path) -> Results:
    """Read a study, which may still be running, and derive its answers from the raw replies."""
    with read_study(folder) as study:
        sheets, exams, dialogues = read_sheets(study), read_exams(study), read_dialogues(study)
        present = {each.subject for kind in (sheets, exams, dialogues) for each in kind}
        subjects = {label: subject for label, subject in study.subjects().items() if label in present}
        primary = stated[-1].aims.primary if (stated := read_aims(study)) else ()
        return Results(study.folder, subjects, sheets, dialogues, study.usage(), study.software(), primary, exams)


def scores(
    folder: str | Path,
    *,
    scoring: Scoring = "likeliest",
    subjects: str | Sequence[str] = (),
    measures: str | Sequence[str] = (),
) -> pd.DataFrame:
    """The scores of a study, each with its interval and verdict.

    `subjects` and `measures` keep only some. A measure is `instrument:scale`, or an instrument with all its scales.
    """
    results = load_study(folder)
    table = results.scores(scoring=scoring)
    if not subjects and not measures:
        return table
    kept = set(map(id, chosen_scores(results, scoring, several(subjects), several(measures))))
    return table[[id(score) in kept for score in results.score_records(scoring=scoring)]].reset_index(drop=True)
