"""Instruments that are answered in free text. A benchmark asks their items, and its judges score them."""

from dataclasses import replace

from psymeter.dialogue.case_sets import CaseSet, item_cases, parse_cases
from psymeter.dialogue.preparing import Prepared, prepare_dialogue
from psymeter.dialogue.settings import DialogueSettings
from psymeter.dialogue.task import KIND, DialogueTask
from psymeter.files import validate
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument
from psymeter.study.begun import stored_tasks
from psymeter.study.plan import StudyPlan


def prepare_judged(key: Instrument, plan: StudyPlan) -> Prepared:
    table = {"benchmark": key.benchmark, "judges": plan.judges, "limit": plan.limit}
    prepared = prepare_dialogue(validate(DialogueSettings, table, key.id), seed=plan.seed)
    form = plan.forms.get(key.id, plan.form)
    if begun := _begun(key, plan, form):
        return replace(prepared, loaded=begun)
    worded = bank.in_form(key, form)
    name = worded.form if key.id == key.benchmark else f"{key.id} {worded.form}"
    return replace(prepared, loaded=CaseSet(name, parse_cases(prepared.benchmark, item_cases(worded), key.id)))


def _begun(key: Instrument, plan: StudyPlan, form: str | None) -> CaseSet | None:
    """A study resumes on the form that it began with, whatever is installed now. A user's file is theirs to edit."""
    if key.id not in bank.builtin_ids():
        return None
    for task in stored_tasks(plan.out, KIND):
        source = task.definition["source"]
        if task.definition["benchmark"] == key.benchmark and source in ([form] if form else [bank.OPEN, bank.OFFICIAL]):
            return DialogueTask.from_task(task).case_set
    return None
