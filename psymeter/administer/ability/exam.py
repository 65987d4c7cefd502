"""An exam: one form of an ability test, with the orders in which its options are shown."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple, Self

from psymeter.administer.ability.prompts import Prompts, letters, paragraphs
from psymeter.core.hashing import digest
from psymeter.files import Record
from psymeter.instruments.ability.marking import MARKINGS, Marking
from psymeter.instruments.ability.schema import AbilityTest, Problem, ProblemQuestion
from psymeter.store.records import RequestKey, Task

KIND = "ability"
ALL_QUESTIONS = 0

ExamOrder = Literal["rotated", "forward", "reversed"]


class ExamRequest(NamedTuple):
    problem: Problem
    run: int  # counted from 0
    step: int  # the question's number, or ALL_QUESTIONS

    @property
    def positions(self) -> range:
        """Those of the item's questions that its reply answers."""
        return range(len(self.problem.questions)) if self.step == ALL_QUESTIONS else range(self.step - 1, self.step)

    @property
    def question(self) -> ProblemQuestion:
        return self.problem.questions[self.step - 1]

    def key(self, subject: str, task: str, attempt: int) -> RequestKey:
        return RequestKey(subject, task, f"{self.problem.id}/{self.run + 1}", self.step, attempt=attempt)


def item_and_run(key: RequestKey) -> tuple[str, int]:
    """Of a stored request. The run counts from 1."""
    item, _, run = key.unit.rpartition("/")
    return item, int(run)


class Exam(Record):
    test: AbilityTest
    prompts: Prompts
    order: ExamOrder = "rotated"

    @classmethod
    def from_task(cls, task: Task) -> Self:
        return cls.model_validate(task.definition)

    @cached_property
    def task(self) -> Task:
        """Its id covers only what a model is shown, and no sample, so that a larger one reuses the replies."""
        test = self.test
        shown = [[one.id, one.scene, [[each.text, each.options] for each in one.questions]] for one in test.problems]
        design = [test.instruction, self.prompts.model_dump(), self.order]
        return Task(digest([KIND, test.id, test.form, shown, design]), KIND, self.model_dump(mode="json"))

    @property
    def marking(self) -> Marking:
        return MARKINGS[self.test.marking]

    @property
    def is_choice(self) -> bool:
        return self.test.marking == "choice"

    @cached_property
    def cycle(self) -> int:
        """The runs that it takes to show every option in every place, and so the default number of runs."""
        return max(self.rotations(question) for problem in self.test.problems for question in problem.questions)

    def rotations(self, question: ProblemQuestion) -> int:
        moves = self.is_choice and self.order == "rotated" and not question.is_lettered
        return len(question.options) if moves else 1

    def runs_of(self, question: ProblemQuestion, runs: int) -> list[int]:
        """A question with fewer options than others sits out the end of each cycle, so that its places stay even."""
        return [run for run in range(runs) if run % self.cycle < self.rotations(question)]

    def shown_order(self, question: ProblemQuestion, run: int) -> list[int]:
        """The question's options as this run shows them. The first run has the file's order."""
        if not self.is_choice or question.is_lettered:
            return list(range(len(question.options)))
        return self._arranged(len(question.options), run % self.cycle)

    def requests(self, problem: Problem, runs: int, *, weighed: bool) -> Iterator[ExamRequest]:
        """A model that writes rates all of a scene's emotions in one reply."""
        if not self.is_choice and not weighed:
            yield from (ExamRequest(problem, run, ALL_QUESTIONS) for run in range(runs))
            return
        for step, question in enumerate(problem.questions, 1):
            yield from (ExamRequest(problem, run, step) for run in self.runs_of(question, runs))

    def shown_questions(self, request: ExamRequest) -> list[int]:
        """The positions of the questions that a request asks, in the order in which it lists them."""
        order = self._arranged(len(request.problem.questions), request.run)
        return [position for position in order if position in request.positions]

    def message(self, request: ExamRequest) -> str:
        questions = request.problem.questions
        if self.is_choice:
            asked = self.prompts.choice(request.question, self.shown_order(request.question, request.run))
        else:
            emotions = [questions[index].text for index in self._arranged(len(questions), request.run)]
            is_joint = request.step == ALL_QUESTIONS
            asked = self.prompts.ratings(emotions) if is_joint else self.prompts.rating(emotions, request.question.text)
        return paragraphs(self.test.instruction, request.problem.scene, asked)

    def reminder(self) -> str:
        return self.prompts.choose_again if self.is_choice else self.prompts.rate_again

    def replies_to_weigh(self, request: ExamRequest) -> tuple[str, ...]:
        if request.step == ALL_QUESTIONS:
            return ()
        return letters(request.question) if self.is_choice else request.question.options

    def _arranged(self, size: int, turn: int) -> list[int]:
        if self.order == "rotated":
            return [(place + turn) % size for place in range(size)]
        return list(range(size))[:: 1 if self.order == "forward" else -1]
