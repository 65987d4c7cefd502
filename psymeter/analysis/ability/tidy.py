"""The answers to ability tests as long tables. Items go by their ids, without their wording."""

import math
from collections.abc import Iterable

import pandas as pd

from psymeter.administer.ability.responses import ExamSheet
from psymeter.analysis.ability.marks import item_marks

_SHEET_COLUMNS = ["subject", "model", "instrument", "form"]
MARK_COLUMNS = [*_SHEET_COLUMNS, "item", "case", "scales", "mark", "weighted_mark"]  # 1 is the perfect mark
ANSWER_COLUMNS = [
    *(*_SHEET_COLUMNS, "item", "question", "run"),  # questions and runs count from 1
    *("answer", "key"),  # an option's number in the file's order, from 1; or a rating
    *("outcome", "mass"),
]


def ability_marks(sheets: Iterable[ExamSheet]) -> pd.DataFrame:
    """A row for each subject and item."""
    rows = []
    for sheet in sheets:
        marks, weighted = item_marks(sheet), item_marks(sheet, weighted=True) if sheet.is_weighed else {}
        rows += [
            (*_names(sheet), one.id, one.case, ", ".join(one.scales), marks[one.id], weighted.get(one.id, math.nan))
            for one in sheet.test.problems
            if one.id in marks
        ]
    return pd.DataFrame(rows, columns=MARK_COLUMNS)


def ability_answers(sheets: Iterable[ExamSheet]) -> pd.DataFrame:
    """A row for each question in each run."""
    rows = []
    for sheet in sheets:
        first = 1 if sheet.exam.is_choice else 0
        for problem in sheet.test.problems:
            for each in sheet.responses.get(problem.id, ()):
                place = problem.id, each.position + 1, each.run + 1
                given = first + each.answer, first + problem.questions[each.position].key
                mass = sum(each.weights) if each.weights else math.nan
                rows.append((*_names(sheet), *place, *given, each.outcome, mass))
    return pd.DataFrame(rows, columns=ANSWER_COLUMNS)


def _names(sheet: ExamSheet) -> tuple[str, ...]:
    return sheet.subject, sheet.model, sheet.test.id, sheet.form
