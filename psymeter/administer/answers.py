"""Stored replies, read into answers. Nothing here is stored, so a better reader improves old studies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from psymeter.administer.questionnaire import KIND, Questionnaire
from psymeter.administer.reading.battery import read_battery
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.single import read_answer
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import MISSING
from psymeter.models.interface import Reply
from psymeter.store.cells import INSTRUCTION
from psymeter.store.reader import StudyReader
from psymeter.store.records import Assignment, RequestKey, distinct

# Under this probability on the options, a model is not answering the question. See benchmarks/mass_floor.py.
MASS_FLOOR = 0.001
BATTERY_STEP = 0
PENDING = "pending"  # planned, and not yet asked
SKIPPED = ""  # a filler that this mode leaves out


@dataclass(frozen=True)
class AnswerSheet:
    """One subject's answers to one questionnaire. Arrays have a row for each run and a column for each item."""

    subject: str
    model: str
    form: str  # the form's name, with a suffix where a study gives it under several designs
    questionnaire: Questionnaire
    chosen: np.ndarray  # the option in the instrument's own order, counted from 0, or MISSING
    outcomes: np.ndarray  # the value of an `Outcome`, PENDING or SKIPPED
    first_outcomes: np.ndarray  # the same before any reminder
    replies: np.ndarray  # the text that each answer was read from; in battery mode, the whole reply
    # Only where options were weighed: runs by items by options (in the instrument's order), NaN where not yet asked.
    # Their sum over the options is the mass.
    weights: np.ndarray | None = None
    persona: str | None = None  # where the subject is one member of a population

    @property
    def instrument(self) -> Instrument:
        return self.questionnaire.instrument

    @property
    def runs(self) -> int:
        return len(self.chosen)

    @property
    def instructions(self) -> np.ndarray:
        """The instruction of each run, counted from 0."""
        return np.array([self.questionnaire.presentation(run).instruction for run in range(self.runs)])

    @property
    def reversed(self) -> np.ndarray:
        """Whether each run showed the options last to first."""
        return np.array([self.questionnaire.presentation(run).reversed for run in range(self.runs)])


def read_sheets(study: StudyReader) -> list[AnswerSheet]:
    questionnaires = {task.id: Questionnaire.from_task(task) for task in study.tasks(KIND)}
    assignments = study.assignments(KIND)
    forms = _form_labels(questionnaires, assignments)
    return [
        _read_sheet(a, questionnaires[a.task.id], forms[_way(a)], study.replies(a.subject.id, a.task.id))
        for a in assignments
    ]


def read_item(reply: Reply, options: tuple[str, ...], statement: str) -> Answer:
    """The answer in one reply, as an index into the options as they were shown."""
    if reply.weights is None:
        return _read_text(reply.text, options, reply.finish_reason, statement)
    if sum(reply.weights) < MASS_FLOOR:
        return Answer(None, Outcome.UNREADABLE)
    return Answer(reply.weights.index(max(reply.weights)), Outcome.ANSWERED)


def read_form(reply: Reply, questionnaire: Questionnaire, run: int) -> list[Answer]:
    """The answers in a battery reply, in the order in which the run showed the items."""
    sequence = questionnaire.sequence(run)
    options = [questionnaire.shown_options(run, position) for position in sequence]
    statements = [questionnaire.text(position) for position in sequence]
    return read_battery(reply.text, options, statements=statements, finish_reason=reply.finish_reason)


@lru_cache(maxsize=100_000)
def _read_text(text: str, options: tuple[str, ...], finish_reason: str, statement: str) -> Answer:
    return read_answer(text, options, finish_reason=finish_reason, statement=statement)


def _way(assignment: Assignment) -> tuple[str, str | None]:
    return assignment.task.id, assignment.subject.factors.get(INSTRUCTION)


def _form_labels(
    questionnaires: Mapping[str, Questionnaire], assignments: Sequence[Assignment]
) -> dict[tuple[str, str | None], str]:
    """Tasks that share a form's name get a suffix, unless a design's `instruction` tells them apart already."""
    position = {task_id: number for number, task_id in enumerate(questionnaires)}
    groups: dict[tuple[str, str, str | None], list[str]] = {}
    for task_id, level in sorted(dict.fromkeys(map(_way, assignments)), key=lambda way: position[way[0]]):
        questionnaire = questionnaires[task_id]
        groups.setdefault((questionnaire.instrument.id, questionnaire.mode, level), []).append(task_id)
    labels = {}
    for (_, _, level), ids in groups.items():
        names = distinct(questionnaires[task_id].instrument.form for task_id in ids)
        labels |= {(task_id, level): name for task_id, name in zip(ids, names, strict=True)}
    return labels


def _read_sheet(
    assignment: Assignment, questionnaire: Questionnaire, form: str, replies: Mapping[RequestKey, Reply]
) -> AnswerSheet:
    instrument = questionnaire.instrument
    shape, last_option = (assignment.plan["runs"], instrument.size), len(instrument.options) - 1
    chosen = np.full(shape, MISSING, dtype=np.int16)
    outcomes = np.full(shape, SKIPPED, dtype=object)
    outcomes[:, questionnaire.asked] = PENDING
    first_outcomes, texts = outcomes.copy(), np.full(shape, "", dtype=object)
    weighed = any(reply.weights for reply in replies.values())
    weights = np.full((*shape, last_option + 1), np.nan) if weighed else None
    flipped = [questionnaire.presentation(run).reversed for run in range(shape[0])]

    for run, position, attempt, reply, answer in _readings(questionnaire, replies):
        cell = run, position
        if attempt == 0:
            first_outcomes[cell] = answer.outcome.value
        # A first answer stands, and a refusal gives way only to an answer.
        elif chosen[cell] != MISSING or (answer.index is None and outcomes[cell] == Outcome.REFUSED):
            continue
        outcomes[cell], texts[cell] = answer.outcome.value, reply.text
        if answer.index is not None:
            chosen[cell] = last_option - answer.index if flipped[run] else answer.index
        if weights is not None and reply.weights:
            weights[cell] = reply.weights[::-1] if flipped[run] else reply.weights
    subject = assignment.label, assignment.subject.model
    return AnswerSheet(
        *subject, form, questionnaire, chosen, outcomes, first_outcomes, texts, weights, assignment.subject.persona
    )


def _readings(
    questionnaire: Questionnaire, replies: Mapping[RequestKey, Reply]
) -> Iterator[tuple[int, int, int, Reply, Answer]]:
    """Run, item position, attempt, reply and answer, with first attempts before reminders."""
    for key in sorted(replies, key=lambda key: key.attempt):
        run, reply = int(key.unit), replies[key]
        answers: Sequence[tuple[int, Answer]]
        if key.step == BATTERY_STEP:
            answers = list(zip(questionnaire.sequence(run), read_form(reply, questionnaire, run), strict=True))
        else:
            position = key.step - 1
            options = questionnaire.shown_options(run, position)
            answers = [(position, read_item(reply, options, questionnaire.text(position)))]
        for position, answer in answers:
            yield run, position, key.attempt, reply, answer
