"""Turning a plan into the work that a study has left."""

import logging
from dataclasses import dataclass

from psymeter.administer.asking import assign_questionnaire
from psymeter.administer.phrasing import phrasing_for
from psymeter.administer.questionnaire import KIND, Questionnaire
from psymeter.administer.work import Workload
from psymeter.core.errors import InputError
from psymeter.dialogue.planning import Prepared, assign_dialogue, prepare_dialogue
from psymeter.instruments import bank
from psymeter.instruments.norm_groups import with_saved_norms
from psymeter.instruments.schema import Form, Instrument
from psymeter.models.spec import Subject
from psymeter.store.writer import StudyWriter
from psymeter.study.plan import StudyPlan

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """The files that a plan names, read before its folder is touched."""

    plan: StudyPlan
    keys: list[Instrument]
    dialogues: list[Prepared]


def read_inputs(plan: StudyPlan) -> Inputs:
    keys: dict[str, Instrument] = {}
    for name in plan.instrument_names:
        key = bank.load_key(name)
        if keys.setdefault(key.id, key) != key:
            raise InputError(f"Two different instruments have the id '{key.id}'. Give {name} an id of its own.")
    if stray := plan.forms.keys() - keys.keys():
        raise InputError(f"forms names '{stray.pop()}', which is not among the instruments. Correct or remove it.")
    return Inputs(plan, list(keys.values()), [prepare_dialogue(table, seed=plan.seed) for table in plan.dialogues])


def assign(study: StudyWriter, inputs: Inputs) -> list[Workload]:
    """Enter the plan in the study, and return each subject's work on each task."""
    plan = inputs.plan
    begun = [Questionnaire.from_task(task) for task in study.tasks(KIND)]
    questionnaires = [_questionnaire(plan, key, begun) for key in inputs.keys]
    _say_forms(questionnaires)
    workloads = []
    for subject in plan.subjects:
        _warn_of_namesakes(study, subject, plan)
        workloads += [assign_questionnaire(study, subject, each, plan.runs) for each in questionnaires]
        workloads += [assign_dialogue(study, subject, prepared) for prepared in inputs.dialogues]
    return workloads


def _questionnaire(plan: StudyPlan, key: Instrument, begun: list[Questionnaire]) -> Questionnaire:
    form = plan.forms.get(key.id, plan.form)
    same = (each for each in begun if each.instrument.id == key.id and form in (None, each.instrument.form))
    earlier = next((each.instrument for each in same if each.instrument.size == key.size), None)
    # A user's own file is theirs to edit. Any other wording stays as the study began, whatever is installed now.
    if earlier is None or (key.id not in bank.builtin_ids() and earlier.form == key.form):
        instrument = bank.in_form(key, form)
    else:
        instrument = key.worded(_form_of(earlier))
    phrasing = phrasing_for(instrument, plan.instructions)
    if plan.fixed:
        phrasing = phrasing.model_copy(update={"instructions": phrasing.instructions[:1]})
    seed = 0 if plan.mode == "item" else plan.seed  # items that are asked alone are not shuffled
    return Questionnaire(
        instrument=with_saved_norms(instrument), phrasing=phrasing, mode=plan.mode, orders=plan.orders, seed=seed
    )


def _form_of(instrument: Instrument) -> Form:
    return Form(
        name=instrument.form,
        texts=tuple(item.text or "" for item in instrument.items),
        options=instrument.options,
        instructions=instrument.instructions,
        language=instrument.language,
        note=instrument.form_note,
    )


def _say_forms(questionnaires: list[Questionnaire]) -> None:
    instruments = [questionnaire.instrument for questionnaire in questionnaires]
    if instruments:
        logger.info("Forms: %s.", ", ".join(f"{instrument.id} ({instrument.form})" for instrument in instruments))
    if any(instrument.form == bank.OPEN for instrument in instruments):
        logger.info("Open forms are model-written and not validated on people. See `psymeter instruments list`.")


def _warn_of_namesakes(study: StudyWriter, subject: Subject, plan: StudyPlan) -> None:
    planned = {each.id for each in plan.subjects}
    stored = study.subjects()
    known = next((other for other in stored.values() if other.id == subject.id), None)
    name = subject.name or subject.model
    if known and known.address != subject.address:
        logger.warning(
            "%s was at %s and is now at %s. It is taken to be the same model; if it is not, give it a --name.",
            *(name, known.address or "its provider", subject.address or "its provider"),
        )
    if not known and name in stored and stored[name].id not in planned:
        logger.warning("The study has %s with other settings, so this one joins as a new subject, with a suffix.", name)
