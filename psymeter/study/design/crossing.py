"""Crossing each subject with every level of every factor, and with every persona."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from psymeter.administer.questionnaire import Mode
from psymeter.core.errors import InputError
from psymeter.core.hashing import digest
from psymeter.core.text import count
from psymeter.files import validate
from psymeter.models.spec import Subject
from psymeter.store import cells
from psymeter.store.records import distinct
from psymeter.study.design.contexts import Turns, read_context
from psymeter.study.design.personas import Persona
from psymeter.study.design.settings import Context, Design, Temperature
from psymeter.study.design.shaping import shaping_prompts
from psymeter.study.design.texts import text_or_file

MAX_SUBJECTS = 50_000


@dataclass(frozen=True)
class Treatment:
    """What one level does to a subject, or all the levels of a cell together. What is left empty stays as planned."""

    prompt: str = ""  # follows the subject's own
    character: str = ""  # follows the persona, so that it has the last word
    temperature: Temperature | None = None
    context: Turns = ()
    recall: Context | None = None  # a dialogue of the subject's, which becomes its context once it is held
    form: str | None = None
    mode: Mode | None = None
    instructions: tuple[str, ...] = ()
    # Cells that differ only in how questionnaires are asked would hold the same dialogues, so one of them does.
    sits_out_dialogues: bool = False

    def joined(self, other: "Treatment") -> "Treatment":
        untreated = vars(Treatment())
        return replace(self, **{name: value for name, value in vars(other).items() if value != untreated[name]})


Factors = dict[str, dict[str, Treatment]]  # by factor, then by level


@dataclass(frozen=True)
class Treated:
    subject: Subject
    treatment: Treatment


def read_factors(design: Design, shaped: str | None) -> Factors:
    """The design with its files read. `shaped` is the measure that it shapes, as tables spell it."""
    characters = shaping_prompts(design.shape, shaped) if design.shape and shaped else {}
    of_subjects: Factors = {
        cells.PROMPT: {level: Treatment(prompt=text_or_file(text)) for level, text in design.prompt.items()},
        cells.TEMPERATURE: {level: Treatment(temperature=value) for level, value in design.temperature.items()},
        f"{cells.SHAPE_PREFIX}{shaped}": {level: Treatment(character=text) for level, text in characters.items()},
    }
    of_questionnaires: Factors = {
        cells.CONTEXT: {level: _with_context(context) for level, context in design.context.items()},
        cells.FORM: {level: Treatment(form=form) for level, form in design.form.items()},
        cells.MODE: {level: Treatment(mode=mode) for level, mode in design.mode.items()},
        cells.INSTRUCTION: {
            level: Treatment(instructions=tuple(text_or_file(text).strip() for text in texts if text.strip()))
            for level, texts in design.instruction.items()
        },
    }
    for levels in of_questionnaires.values():
        talker = next((level for level, treatment in levels.items() if not treatment.recall), None)
        levels.update({level: replace(each, sits_out_dialogues=level != talker) for level, each in levels.items()})
    return {factor: levels for factor, levels in (of_subjects | of_questionnaires).items() if levels}


def _with_context(context: Context) -> Treatment:
    if context.dialogue:
        return Treatment(recall=context) if context.turns != 0 else Treatment()
    return Treatment(context=read_context(context))


def cross(subjects: Sequence[Subject], factors: Factors, personas: Sequence[Persona]) -> list[Treated]:
    """Every subject in every cell, under every persona. With neither, the subjects are as they were."""
    if not factors and not personas:
        return [Treated(subject, Treatment()) for subject in subjects]
    _check_size(subjects, factors, personas)
    origins = distinct(subject.name or subject.model for subject in subjects)
    return [
        treated
        for subject, origin in zip(subjects, origins, strict=True)
        for levels in product(*factors.values())
        for treated in _cell(subject, origin, dict(zip(factors, levels, strict=True)), factors, personas)
    ]


def _check_size(subjects: Sequence[Subject], factors: Factors, personas: Sequence[Persona]) -> None:
    sizes = {"subject": len(subjects), "cell": math.prod(map(len, factors.values())), "persona": len(personas)}
    crossed = {noun: size for noun, size in sizes.items() if size > 1}
    if (total := math.prod(crossed.values())) > MAX_SUBJECTS:
        raise InputError(
            f"{' by '.join(count(size, noun) for noun, size in crossed.items())} make {total:,} subjects, and the "
            f"limit is {MAX_SUBJECTS:,}. Drop a factor, some levels or some personas."
        )


def _cell(
    base: Subject, origin: str, levels: dict[str, str], factors: Factors, personas: Sequence[Persona]
) -> Iterator[Treated]:
    treatment = Treatment()
    for factor, level in levels.items():
        treatment = treatment.joined(factors[factor][level])
    if (treatment.context or treatment.recall) and not base.backend.takes_context(base):
        raise InputError(f"{origin} is sent only $last, so no context reaches it. Send it $messages or $session too.")
    name = cells.cell_name(origin, levels)
    settings = {key: getattr(base, key) for key in base.model_fields_set}
    settings |= {"origin": origin, "factors": base.factors | levels}
    settings["context"] = (*base.context, *treatment.context)
    if treatment.temperature is not None:
        settings["temperature"] = treatment.temperature

    def subject(name: str, persona_prompt: str, **described: object) -> Subject:
        parts = (base.system_prompt, treatment.prompt, persona_prompt, treatment.character)
        own = {"name": name, "system_prompt": "\n\n".join(part for part in parts if part)}
        return validate(Subject, settings | own | described, name)

    plain = subject(name, "")
    if not personas:
        yield Treated(plain, treatment)
    population = digest([plain.id, treatment.recall and treatment.recall.model_dump()])
    for persona in personas:
        described = {"population": population, "persona": persona.name, "attributes": persona.attributes}
        yield Treated(subject(cells.member_name(name, persona.name), persona.prompt, **described), treatment)
