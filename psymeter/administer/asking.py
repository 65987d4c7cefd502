"""Asking a questionnaire item by item, as a conversation, or as one battery."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from psymeter.administer.answers import BATTERY_STEP, read_form, read_item
from psymeter.administer.questionnaire import Questionnaire
from psymeter.administer.work import Ask, Estimate, Job, Workload
from psymeter.models.interface import Message, Prompt, Reply, rough_tokens, system_messages
from psymeter.models.reasoning import strip_reasoning
from psymeter.models.spec import Subject
from psymeter.store.records import RequestKey
from psymeter.store.writer import StudyWriter

ANSWER_TOKENS = 8  # a typical answer, for estimates
BATTERY_LINE_TOKENS = 16  # room for one line of an in-process battery reply

History = tuple[Message, ...]


def assign_questionnaire(study: StudyWriter, subject: Subject, questionnaire: Questionnaire, runs: int) -> Workload:
    """Enter the questionnaire in the study, and return what is still to ask."""
    task = questionnaire.task
    study.assign(subject, task, {"runs": max(runs, study.plan(subject.id, task.id).get("runs", 0))})
    sitting = _Sitting(subject, subject.id, questionnaire, study.replies(subject.id, task.id))
    jobs: list[Job] = []
    sizes: list[int] = []
    for run in range(runs):
        missing = [question for question in sitting.questions(run) if not sitting.is_settled(question)]
        if missing and questionnaire.mode == "conversation":
            jobs.append(partial(sitting.converse, run))
        else:
            jobs += [partial(sitting.ask_alone, question) for question in missing]
        sizes += [sitting.input_tokens(question) for question in missing]
    answers = len(sizes) * (len(questionnaire.asked) if questionnaire.mode == "battery" else 1)
    estimate = Estimate(subject, len(sizes), sum(sizes), answers * ANSWER_TOKENS)
    unit = "items" if questionnaire.mode == "item" else "runs"
    return Workload(subject, questionnaire.instrument.id, unit, jobs, [estimate])


@dataclass(frozen=True, slots=True)
class _Question:
    run: int
    step: int  # the item's number, or BATTERY_STEP
    turn: int = 0  # how many items come before it in the same context


@dataclass(frozen=True)
class _Sitting:
    subject: Subject
    subject_id: str
    questionnaire: Questionnaire
    stored: Mapping[RequestKey, Reply]

    def questions(self, run: int) -> list[_Question]:
        if self.questionnaire.mode == "battery":
            return [_Question(run, BATTERY_STEP)]
        in_context = self.questionnaire.mode == "conversation"
        sequence = self.questionnaire.sequence(run)
        return [_Question(run, position + 1, turn if in_context else 0) for turn, position in enumerate(sequence)]

    def is_settled(self, question: _Question) -> bool:
        first = self.stored.get(self._key(question, 0))
        return first is not None and (
            self._key(question, 1) in self.stored or not self._needs_reminder(question, first)
        )

    def input_tokens(self, question: _Question) -> int:
        own = rough_tokens(self._message(question))
        return rough_tokens(self.subject.system_prompt) + own + question.turn * (own + ANSWER_TOKENS)

    async def ask_alone(self, question: _Question, ask: Ask) -> None:
        await self._ask(question, system_messages(self.subject.system_prompt), ask)

    async def converse(self, run: int, ask: Ask) -> None:
        history = system_messages(self.subject.system_prompt)
        for question in self.questions(run):
            history = await self._ask(question, history, ask)

    async def _ask(self, question: _Question, history: History, ask: Ask) -> History:
        """Ask, remind once if need be, and return the history with what was said."""
        message = self._message(question)
        prompt = self._prompt(question, (*history, Message("user", message)))
        reply = await ask(self._key(question, 0), self.subject, prompt)
        if self._needs_reminder(question, reply):
            reminder = self._reminder(question)
            if said := _said(reply):
                messages = (*prompt.messages, said, Message("user", reminder))
            else:  # providers reject an empty turn
                messages = (*history, Message("user", f"{message}\n\n{reminder}"))
            prompt = replace(prompt, messages=messages)
            reply = await ask(self._key(question, 1), self.subject, prompt)
        said = _said(reply)
        return (*prompt.messages, said) if said else history

    def _key(self, question: _Question, attempt: int) -> RequestKey:
        task = self.questionnaire.task.id
        return RequestKey(self.subject_id, task, str(question.run), question.step, attempt=attempt)

    def _options(self, question: _Question) -> tuple[str, ...]:
        return self.questionnaire.shown_options(question.run, question.step - 1)

    def _prompt(self, question: _Question, messages: History) -> Prompt:
        if question.step == BATTERY_STEP:
            return Prompt(messages, local_max_tokens=64 + BATTERY_LINE_TOKENS * len(self.questionnaire.asked))
        return Prompt(messages, self._options(question))

    def _message(self, question: _Question) -> str:
        form, run = self.questionnaire, question.run
        if question.step == BATTERY_STEP:
            lines = [(form.text(position), form.shown_options(run, position)) for position in form.sequence(run)]
            return form.phrasing.battery(form.instruction(run), lines)
        return form.phrasing.item(form.instruction(run), self._options(question), form.text(question.step - 1))

    def _reminder(self, question: _Question) -> str:
        phrasing = self.questionnaire.phrasing
        if question.step == BATTERY_STEP:
            return phrasing.battery_reminder or self._message(question)
        return phrasing.item_reminder(self._options(question))

    def _needs_reminder(self, question: _Question, reply: Reply) -> bool:
        if question.step == BATTERY_STEP:
            return any(answer.index is None for answer in read_form(reply, self.questionnaire, question.run))
        if reply.weights is not None:  # nothing was written that a reminder could mend
            return False
        return read_item(reply, self._options(question), self.questionnaire.text(question.step - 1)).index is None


def _said(reply: Reply) -> Message | None:
    visible = strip_reasoning(reply.text).strip()
    return Message("assistant", visible) if visible else None
