"""The ability tests that a plan names, with their items at hand."""

import logging
from collections.abc import Sequence

from psymeter.administer.ability.asking import ExamSchedule
from psymeter.administer.ability.exam import KIND, Exam, ExamOrder
from psymeter.administer.ability.prompts import prompts_for
from psymeter.core.sampling import stratified_sample
from psymeter.instruments import bank
from psymeter.instruments.ability.catalogue import PublishedTest
from psymeter.instruments.ability.own import as_ability_test
from psymeter.instruments.norm_groups import with_saved_norms
from psymeter.instruments.schema import Instrument
from psymeter.study.begun import stored_tasks
from psymeter.study.design.crossing import Treatment
from psymeter.study.plan import StudyPlan

logger = logging.getLogger(__name__)

NamedTest = PublishedTest | Instrument  # the second is a user's own, with right answers


def scales_of(test: NamedTest) -> tuple[str, list[str]]:
    return test.id, test.scales if isinstance(test, PublishedTest) else list(test.scale_items)


class Exams:
    """Each test in every form that the plan asks for."""

    def __init__(self, plan: StudyPlan, tests: Sequence[NamedTest], first: Treatment) -> None:
        self._plan = plan
        self._first_way = first.mode, first.instructions
        self._begun = list(map(Exam.from_task, stored_tasks(plan.out, KIND))) if tests else []
        self._by_form: dict[str | None, list[ExamSchedule]] = {}
        seen = set()
        for level in plan.design.form or [None]:
            exams = [self._exam(test, level or plan.form) for test in tests]
            # A test with one wording is given once, whatever forms a design crosses.
            self._by_form[level] = [self._schedule(exam) for exam in exams if exam.task.id not in seen]
            seen |= {exam.task.id for exam in exams}
        if tests and (plan.mode != "item" or plan.instructions or plan.design.mode or plan.design.instruction):
            logger.info("Ability tests are asked item by item, in their own words, whatever the mode or instruction.")

    @property
    def schedules(self) -> list[ExamSchedule]:
        return [schedule for schedules in self._by_form.values() for schedule in schedules]

    def of(self, treatment: Treatment) -> list[ExamSchedule]:
        """Cells that differ only in mode or instruction would ask the same, so the first of them takes the tests."""
        return self._by_form[treatment.form] if (treatment.mode, treatment.instructions) == self._first_way else []

    def _exam(self, test: NamedTest, form: str | None) -> Exam:
        """A study resumes on its own copy of a published test, with no download. A user's file is theirs to edit."""
        plan = self._plan
        order: ExamOrder = "rotated" if len(plan.orders) > 1 else plan.orders[0]
        form = plan.forms.get(test.id, form)
        if isinstance(test, Instrument):
            own = as_ability_test(with_saved_norms(bank.in_form(test, form)))
            return Exam(test=own, prompts=prompts_for(own), order=order)
        form = test.form_named(form)
        copies = [exam for exam in self._begun if (exam.test.id, exam.test.form) == (test.id, form)]
        if copies:
            return Exam(test=copies[0].test, prompts=copies[0].prompts, order=order)
        loaded = test.load(form)
        return Exam(test=loaded, prompts=prompts_for(loaded), order=order)

    def _schedule(self, exam: Exam) -> ExamSchedule:
        plan = self._plan
        drawn = {problem.id for problem in stratified_sample(exam.test.problems, plan.limit, plan.seed)}
        runs = plan.runs if "runs" in plan.model_fields_set else exam.cycle
        return ExamSchedule(exam, [problem for problem in exam.test.problems if problem.id in drawn], runs)
