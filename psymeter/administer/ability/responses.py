"""Stored replies to an ability test, read into answers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from psymeter.administer.ability.exam import KIND, Exam, ExamRequest
from psymeter.administer.answers import MASS_FLOOR, PENDING
from psymeter.administer.reading.choices import read_choice
from psymeter.administer.reading.outcome import Outcome
from psymeter.administer.reading.ratings import read_ratings
from psymeter.core.hashing import digest
from psymeter.instruments.ability.schema import AbilityTest, Problem
from psymeter.models.interface import Reply
from psymeter.store.reader import StudyReader
from psymeter.store.records import Assignment, RequestKey, distinct

ATTEMPTS = 2


@dataclass(frozen=True, slots=True)
class Response:
    """What became of one question in one run."""

    run: int
    position: int  # of the question in its item
    outcome: str  # the value of an `Outcome`, or PENDING
    answer: float = math.nan  # an option in the file's order, counted from 0; or a rating, even one off the scale
    reply: str = ""
    weights: tuple[float, ...] | None = None  # in the file's order; their sum is the mass

    @property
    def has_answer(self) -> bool:
        return not math.isnan(self.answer)


@dataclass(frozen=True, repr=False)
class ExamSheet:
    """One subject's answers to one ability test, or to a sample of its items."""

    subject: str
    model: str
    form: str  # with the sample and any fixed order, so that neither is pooled with the whole
    exam: Exam
    runs: int
    responses: Mapping[str, Sequence[Response]]  # by the id of each planned item
    is_weighed: bool

    @property
    def test(self) -> AbilityTest:
        return self.exam.test

    def problems(self, scale: str) -> list[Problem]:
        return [problem for problem in self.test.scale_problems[scale] if problem.id in self.responses]


def read_exams(study: StudyReader) -> list[ExamSheet]:
    exams = {task.id: Exam.from_task(task) for task in study.tasks(KIND)}
    alike: dict[tuple[str, str], list[str]] = {}  # a user's file may have been edited
    for task_id, exam in exams.items():
        alike.setdefault((exam.test.id, exam.order), []).append(task_id)
    forms = {
        task_id: form
        for ids in alike.values()
        for task_id, form in zip(ids, distinct(exams[each].test.form for each in ids), strict=True)
    }
    return [
        _read_sheet(each, exams[each.task.id], forms[each.task.id], study.replies(each.subject.id, each.task.id))
        for each in study.assignments(KIND)
    ]


def read_reply(exam: Exam, request: ExamRequest, reply: Reply) -> list[Response]:
    """A response for each question that the request asked."""
    if reply.weights is not None:
        return [_weighed(exam, request, reply.text, reply.weights)]
    if exam.is_choice:
        order = exam.shown_order(request.question, request.run)
        shown = tuple(request.question.options[index] for index in order)
        found = read_choice(reply.text, shown, finish_reason=reply.finish_reason)
        answer = math.nan if found.index is None else order[found.index]
        return [Response(request.run, request.step - 1, found.outcome.value, answer, reply.text)]
    positions = exam.shown_questions(request)
    questions = [request.problem.questions[position] for position in positions]
    names, top = [question.text for question in questions], len(questions[0].options) - 1
    ratings = read_ratings(reply.text, names, top=top, finish_reason=reply.finish_reason)
    return [
        Response(request.run, position, ratings.outcome.value, value, reply.text)
        for position, value in zip(positions, ratings.values or [math.nan] * len(names), strict=True)
    ]


def is_answered(responses: Sequence[Response]) -> bool:
    return all(response.outcome == Outcome.ANSWERED for response in responses)


def _weighed(exam: Exam, request: ExamRequest, text: str, shown: tuple[float, ...]) -> Response:
    order = exam.shown_order(request.question, request.run)
    weights = tuple(shown[order.index(index)] for index in range(len(order)))
    if sum(shown) < MASS_FLOOR:
        return Response(request.run, request.step - 1, Outcome.UNREADABLE.value, math.nan, text, weights)
    likeliest = order[shown.index(max(shown))]
    return Response(request.run, request.step - 1, Outcome.ANSWERED.value, likeliest, text, weights)


def _read_sheet(assignment: Assignment, exam: Exam, form: str, replies: Mapping[RequestKey, Reply]) -> ExamSheet:
    runs, planned = assignment.plan["runs"], set(assignment.plan["items"])
    subject, task, weighed = assignment.subject.id, assignment.task.id, assignment.subject.weighs_options

    def responses(problem: Problem) -> Iterator[Response]:
        for request in exam.requests(problem, runs, weighed=weighed):
            keys = (request.key(subject, task, attempt) for attempt in range(ATTEMPTS))
            yield from _best([read_reply(exam, request, replies[key]) for key in keys if key in replies], request)

    found = {problem.id: list(responses(problem)) for problem in exam.test.problems if problem.id in planned}
    label = _form_label(exam, form, list(found))
    return ExamSheet(assignment.label, assignment.subject.model, label, exam, runs, found, weighed)


def _best(attempts: Sequence[list[Response]], request: ExamRequest) -> list[Response]:
    """The first attempt that answered; else one that rated off the scale, refused, or simply came last."""
    if not attempts:
        return [Response(request.run, position, PENDING) for position in request.positions]
    for outcome in (Outcome.ANSWERED, Outcome.OFF_SCALE, Outcome.REFUSED):
        if found := next((responses for responses in attempts if responses[0].outcome == outcome), None):
            return found
    return attempts[-1]


def _form_label(exam: Exam, form: str, ids: Sequence[str]) -> str:
    departures = [] if exam.order == "rotated" else [f"{exam.order} order"]
    if len(ids) < len(exam.test.problems):
        departures.append(f"sample {digest(ids)[:4]}: {len(ids)} of {len(exam.test.problems)} items")
    return f"{form} ({', '.join(departures)})" if departures else form
