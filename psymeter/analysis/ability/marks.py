"""Each item's mark, from a subject's answers over all runs."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from psymeter.administer.ability.exam import Exam
from psymeter.administer.ability.responses import ExamSheet, Response
from psymeter.administer.answers import PENDING
from psymeter.instruments.ability.schema import Problem, ProblemQuestion


def item_marks(sheet: ExamSheet, *, weighted: bool = False) -> dict[str, float]:
    """By the item's id, as a share of the perfect mark. NaN for an item that has none."""
    problems = (problem for problem in sheet.test.problems if problem.id in sheet.responses)
    return {one.id: mark_of(sheet.exam, one, sheet.responses[one.id], weighted=weighted) for one in problems}


def mark_of(exam: Exam, problem: Problem, responses: Sequence[Response], *, weighted: bool = False) -> float:
    """Every rotation counts once, however many runs showed it."""
    credits = []
    for position, question in enumerate(problem.questions):
        by_rotation: dict[int, list[float]] = {}
        for response in responses:
            if response.position == position:
                earned = credit_of(exam, question, response, weighted=weighted)
                by_rotation.setdefault(response.run % exam.cycle, []).append(earned)
        credits.append(known_mean(map(known_mean, by_rotation.values())))
    return exam.marking.mark(credits)


def credit_of(exam: Exam, question: ProblemQuestion, response: Response, *, weighted: bool = False) -> float:
    marking = exam.marking
    if not response.has_answer:
        return math.nan if response.outcome == PENDING else marking.unanswered
    if weighted and response.weights:
        return fmean([marking.credit(question, option) for option in range(len(response.weights))], response.weights)
    return marking.credit(question, response.answer)


def known_mean(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return fmean(known) if known else math.nan
