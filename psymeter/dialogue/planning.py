"""From a study's settings to the dialogues that are still to be held, judged and rated."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakValueDictionary

from psymeter.administer.work import Ask, Forecast, Job, Workload
from psymeter.core.errors import InputError
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.case_sets import CaseSet, draw, load_cases, official_download
from psymeter.dialogue.cases import Case
from psymeter.dialogue.conversation import converse
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.partner import Partner, RatingForm
from psymeter.dialogue.records import Status
from psymeter.dialogue.settings import BUILTIN, OFFICIAL, DialogueSettings
from psymeter.dialogue.tape import Request, Tape
from psymeter.dialogue.task import BENCHMARKS, KIND, DialogueTask
from psymeter.dialogue.wording import prompt_version, version_hash
from psymeter.instruments.bank import load_instrument
from psymeter.models.interface import Reply
from psymeter.models.spec import ModelSpec, Subject
from psymeter.store.reader import StudyReader
from psymeter.store.records import RequestKey, Task
from psymeter.store.writer import StudyWriter

log = logging.getLogger(__name__)

# Two tables of a study file may set two panels on one dialogue. The second waits, and finds the transcript stored.
_in_play: WeakValueDictionary[tuple[str, str, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class Prepared:
    """One benchmark with its roles checked, ready for any number of subjects."""

    settings: DialogueSettings
    seed: int
    benchmark: Benchmark[Any]
    simulator: ModelSpec | None
    turns: int
    panel: Panel | None
    forms: tuple[RatingForm, ...]
    description: str | None  # the version of the request for one

    @cached_property
    def case_set(self) -> CaseSet:
        return load_cases(self.benchmark, self.settings.cases).in_language(self.settings.language)


def prepare_dialogue(settings: DialogueSettings, *, seed: int = 0) -> Prepared:
    """Check the roles, cases and instruments. Official cases are downloaded later, and only if the study lacks them."""
    benchmark = BENCHMARKS[settings.benchmark]
    simulator, panel = _simulator(benchmark, settings), _panel(benchmark, settings)
    version = prompt_version(benchmark.name, "partner")
    forms = _forms(settings.ratings, version) if simulator else ()
    description = version if simulator and settings.describe else None
    prepared = Prepared(settings, seed, benchmark, simulator, _turns(benchmark, settings), panel, forms, description)
    if settings.cases == OFFICIAL:
        official_download(benchmark)
    elif (settings.limit or 0) > (size := len(prepared.case_set.cases)):
        log.warning("--limit is %d, and there are only %d cases. All are used.", settings.limit, size)
    return prepared


def assign_dialogue(study: StudyWriter, subject: Subject, prepared: Prepared) -> Workload:
    """Enter the benchmark in the study, and return what is still to ask."""
    benchmark, known = prepared.benchmark, study.tasks(KIND)
    case_set = _stored_cases(known, prepared.settings) or prepared.case_set
    version = prompt_version(benchmark.name, "talk")
    task = DialogueTask(benchmark, case_set, prepared.simulator, prepared.turns, version).task
    task = next((stored for stored in known if stored.id == task.id), task)  # it keeps the name that it began with
    cases = draw(case_set.cases, prepared.settings.limit, prepared.seed)
    study.assign(subject, task, merge_plans(study.plan(subject.id, task.id), _plan(prepared, cases)))
    if own := own_judges(subject, prepared.panel, prepared.simulator if benchmark.name == "sage" else None):
        log.warning(
            "%s judges itself on %s, and models favour their own replies. Choose another.", own, benchmark.title
        )
    return _workload(study, subject, prepared, task, cases)


def merge_plans(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """A plan only grows: its lists of cases are joined, in order, and other values are replaced."""
    merged = {**old, **new}
    for name in old.keys() & new.keys():
        if isinstance(new[name], dict):
            merged[name] = merge_plans(old[name], new[name])
        elif name == "cases":
            merged[name] = list(dict.fromkeys([*old[name], *new[name]]))
    return merged


def own_judges(subject: ModelSpec, panel: Panel | None, appraiser: ModelSpec | None = None) -> str:
    """The name of the subject's own model if that also scores it, through whichever provider; else nothing."""
    judges = [*(panel.judges if panel else ()), *([appraiser] if appraiser else [])]
    return next((judge.model for judge in judges if _bare_name(judge) == _bare_name(subject)), "")


def _bare_name(spec: ModelSpec) -> str:
    return spec.model.rstrip("/").rpartition("/")[2].lower()


def _simulator(benchmark: Benchmark[Any], settings: DialogueSettings) -> ModelSpec | None:
    if benchmark.needs_simulator:
        if settings.simulator is None:
            raise InputError(
                f"{benchmark.title} needs a model to play the user. Give --simulator MODEL, or `simulator` in the "
                "study file."
            )
        return settings.simulator
    given = {"--simulator": settings.simulator, "--rate": settings.ratings, "--describe": settings.describe}
    if unused := [flag for flag, value in given.items() if value]:
        log.warning("%s has no simulated user, so it does not use %s.", benchmark.title, " or ".join(unused))
    return None


def _panel(benchmark: Benchmark[Any], settings: DialogueSettings) -> Panel | None:
    judges = {judge.id: judge for judge in settings.judges}
    if not judges and benchmark.needs_judge:
        raise InputError(f"{benchmark.title} needs a judge. Give --judge MODEL, or `judges` in the study file.")
    if len(judges) < len(settings.judges):
        log.warning("A judge is named twice, and sits once. Use --samples to ask it more than once.")
    if judges and not benchmark.needs_judge:
        log.warning("%s's score does not use --judge, which only rates the empathy of single replies.", benchmark.title)
    has_swaps = benchmark.name == "heartbench"
    if settings.role_swap != "paper" and not has_swaps:
        log.warning("Only HeartBench uses --role-swap.")
    if not judges:
        return None
    seated = tuple(judges[judge_id] for judge_id in sorted(judges))
    samples = 1 if all(judge.is_local for judge in seated) else settings.samples
    return Panel(seated, samples, settings.role_swap if has_swaps else "paper", prompt_version(benchmark.name, "judge"))


def _turns(benchmark: Benchmark[Any], settings: DialogueSettings) -> int:
    if settings.turns is None:
        return benchmark.turns
    if not benchmark.needs_simulator:
        log.warning("%s takes a single reply, so it does not use --turns.", benchmark.title)
        return benchmark.turns
    if settings.turns < benchmark.fewest_turns:
        raise InputError(f"{benchmark.title} needs --turns {benchmark.fewest_turns} or more to score anything.")
    return settings.turns


def _forms(names: Iterable[str], version: str) -> tuple[RatingForm, ...]:
    forms = {form.id: form for form in (RatingForm(load_instrument(name), version) for name in names)}
    for form in forms.values():
        if form.instrument.rates == "self":
            log.warning(
                'The partner will rate the subject on %s, which lacks rates = "other". Check that its items are about '
                "another party.",
                form.instrument.label,
            )
    return tuple(forms.values())


def _stored_cases(tasks: Iterable[Task], settings: DialogueSettings) -> CaseSet | None:
    """The study's own copy of the built-in or official cases: it resumes on those that it began with."""
    if settings.cases in (BUILTIN, OFFICIAL):
        for task in tasks:
            held = task.definition
            is_same_set = (held["benchmark"], held["source"]) == (settings.benchmark, settings.cases)
            if is_same_set and held["language"] in (None, settings.language):
                return DialogueTask.from_task(task).case_set.in_language(settings.language)
    return None


def _plan(prepared: Prepared, cases: Iterable[Case]) -> dict[str, Any]:
    """Each panel and form lists its own cases, so that one added on a small sample is not counted as incomplete."""
    drawn = {"cases": [case.id for case in cases]}
    panel, description = prepared.panel, prepared.description
    return drawn | {
        "panels": {panel.id: panel.stored() | drawn} if panel else {},
        "ratings": {form.id: form.stored() | drawn for form in prepared.forms},
        "descriptions": {version_hash(description): {"prompts": description} | drawn} if description else {},
    }


def _workload(study: StudyReader, subject: Subject, prepared: Prepared, task: Task, cases: Iterable[Case]) -> Workload:
    replies, subject_id = study.replies(subject.id, task.id), subject.id
    jobs: list[Job] = []
    totals: dict[int, Forecast] = {}
    for case in cases:
        rehearsal = Tape(subject_id, task.id, case.id, replies, rehearsal=True)
        _play(rehearsal, prepared, subject, case)
        if rehearsal.wanted:
            jobs.append(partial(_conduct, prepared, subject, task.id, case, replies))
        for request in rehearsal.wanted:
            totals[id(request.model)] = _with_request(totals.get(id(request.model)), request)
    estimates = list(totals.values()) or [Forecast(subject, 0, 0, 0)]
    return Workload(subject, prepared.benchmark.name, "cases", jobs, estimates)


def _with_request(total: Forecast | None, request: Request) -> Forecast:
    total = total or Forecast(request.model, 0, 0, 0)
    read = request.prompt().rough_tokens
    return Forecast(
        total.model, total.calls + 1, total.input_tokens + read, total.output_tokens + request.output_tokens
    )


async def _conduct(
    prepared: Prepared, subject: Subject, task: str, case: Case, replies: Mapping[RequestKey, Reply], ask: Ask
) -> None:
    tape = Tape(subject.id, task, case.id, replies)
    async with _in_play.setdefault((subject.id, task, case.id), asyncio.Lock()):
        _play(tape, prepared, subject, case)
        while tape.wanted:
            await tape.fill(ask)
            _play(tape, prepared, subject, case)


def _play(tape: Tape, prepared: Prepared, subject: Subject, case: Case) -> None:
    """Go through the case as far as the tape allows, which notes what it lacks."""
    benchmark, simulator = prepared.benchmark, prepared.simulator
    transcript = converse(tape, benchmark, case, subject, simulator, prepared.turns)
    if prepared.panel:
        prepared.panel.review(tape, benchmark, case, transcript)
    if simulator and transcript.status == Status.COMPLETE:
        partner = Partner(tape, benchmark, case, simulator, transcript)
        for form in prepared.forms:
            partner.rate(form)
        if prepared.description:
            partner.describe(prepared.description)
