"""From a study's settings to the dialogues that are still to be held, judged and rated."""

import asyncio
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from psymeter.administer.work import Ask, Forecast, Job, Workload
from psymeter.dialogue.benchmark import DataBenchmark
from psymeter.dialogue.case_sets import CaseSet, builtin_sets
from psymeter.dialogue.cases import Case
from psymeter.dialogue.conversation import converse
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.partner import Partner
from psymeter.dialogue.preparing import Prepared
from psymeter.dialogue.records import Status
from psymeter.dialogue.retaking import failed_keys
from psymeter.dialogue.sampling import draw
from psymeter.dialogue.settings import OFFICIAL
from psymeter.dialogue.tape import Request, Tape
from psymeter.dialogue.task import KIND, DialogueTask
from psymeter.dialogue.trial import Trial
from psymeter.dialogue.wording import version_hash
from psymeter.models.interface import Reply
from psymeter.models.spec import ModelSpec, Subject
from psymeter.store.reader import StudyReader
from psymeter.store.records import RequestKey, Task
from psymeter.store.writer import StudyWriter

log = logging.getLogger(__name__)

# Two tables of a study file may set two panels on one dialogue. The second waits, and finds the transcript stored.
_in_play: WeakValueDictionary[tuple[str, str, str], asyncio.Lock] = WeakValueDictionary()


def assign_dialogue(study: StudyWriter, subject: Subject, prepared: Prepared) -> Workload:
    """Enter the benchmark in the study, and return what is still to ask."""
    benchmark, settings, known = prepared.benchmark, prepared.settings, study.tasks(KIND)
    case_set = _stored_cases(known, prepared) or prepared.case_set
    version = benchmark.wording.version("talk")
    task = DialogueTask(benchmark, case_set, prepared.simulator, prepared.turns, version, settings.as_deployed)
    stored = next((each for each in known if each.id == task.task.id), task.task)  # it keeps the name it began with
    cases = draw(case_set.cases, settings.limit, prepared.seed)
    earlier, plan = study.plan(subject.id, stored.id), _plan(prepared, task, cases)
    if len(cases) < len(case_set.cases) and not set(plan["cases"]) <= set(earlier.get("cases", ())):
        plan["seeds"] = [prepared.seed]
    study.assign(subject, stored, merge_plans(earlier, plan))
    if own := own_judges(subject, prepared.panel, prepared.simulator if benchmark.simulator_scores else None):
        log.warning(
            "%s judges itself on %s, and models favour their own replies. Choose another.", own, benchmark.title
        )
    return _Meeting(prepared, task, subject, study.replies(subject.id, stored.id)).workload(cases)


def merge_plans(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """A plan only grows: its lists of cases and seeds are joined, in order, and other values are replaced."""
    merged = {**old, **new}
    for name in old.keys() & new.keys():
        if isinstance(new[name], dict):
            merged[name] = merge_plans(old[name], new[name])
        elif name in ("cases", "seeds"):
            merged[name] = list(dict.fromkeys([*old[name], *new[name]]))
    return merged


def own_judges(subject: ModelSpec, panel: Panel | None, appraiser: ModelSpec | None = None) -> str:
    """The name of the subject's own model if that also scores it, through whichever provider; else nothing."""
    judges = [*(panel.judges if panel else ()), *([appraiser] if appraiser else [])]
    return next((judge.model for judge in judges if _bare_name(judge) == _bare_name(subject)), "")


def _bare_name(spec: ModelSpec) -> str:
    return spec.model.rstrip("/").rpartition("/")[2].lower()


def _stored_cases(tasks: Iterable[Task], prepared: Prepared) -> CaseSet | None:
    """The study's own copy of built-in or official cases: it resumes on those that it began with."""
    benchmark, source, language = prepared.benchmark, prepared.settings.cases.lower(), prepared.settings.language
    if isinstance(benchmark, DataBenchmark) or source not in (OFFICIAL, *builtin_sets(benchmark)):
        return None
    for task in tasks:
        held = task.definition
        if (held["benchmark"], held["source"]) == (benchmark.name, source) and held["language"] in (None, language):
            return DialogueTask.from_task(task).case_set.in_language(language)
    return None


def _plan(prepared: Prepared, task: DialogueTask, cases: Sequence[Case]) -> dict[str, Any]:
    """Each panel and form lists its own cases, so that one added on a small sample is not counted as incomplete."""
    drawn = {"cases": [case.id for case in cases]}
    met = {"cases": [case.id for case in cases if task.simulator_of(case)]}
    panel, description = prepared.panel, prepared.description
    return {
        **drawn,
        **task.copy,
        "panels": {panel.id: panel.stored() | drawn} if panel else {},
        "ratings": {form.id: form.stored() | met for form in prepared.forms},
        "descriptions": {version_hash(description): {"prompts": description} | met} if description else {},
    }


@dataclass(frozen=True)
class _Meeting:
    """One subject on one task."""

    prepared: Prepared
    task: DialogueTask
    subject: Subject
    replies: Mapping[RequestKey, Reply]

    def workload(self, cases: Sequence[Case]) -> Workload:
        panel = self.prepared.panel
        trial = Trial(is_needed=panel is not None and panel.is_untried(self.replies))
        jobs: list[Job] = []
        totals: dict[int, Forecast] = {}
        for case in cases:
            rehearsal = Tape(*self._unit(case), self.replies, rehearsal=True)
            self._play(rehearsal, case)
            if rehearsal.wanted:
                jobs.append(partial(self._job, trial, case))
            for request in rehearsal.wanted:
                totals[id(request.model)] = _with_request(totals.get(id(request.model)), request)
        forecasts = list(totals.values()) or [Forecast(self.subject, 0, 0, 0)]
        retake = partial(self._retake, cases)
        return Workload(self.subject, self.task.benchmark.name, "cases", jobs, forecasts, retake=retake)

    def _retake(self, cases: Sequence[Case], study: StudyReader, everything: bool) -> Iterator[RequestKey]:
        by_unit: dict[str, dict[RequestKey, Reply]] = {}
        for key, reply in study.replies(self.subject.id, self.task.task.id).items():
            by_unit.setdefault(key.unit, {})[key] = reply
        for case in cases:
            own = by_unit.get(self.task.unit(case), {})
            talk = partial(converse, task=self.task, case=case, subject=self.subject)
            yield from own if everything else failed_keys(self._unit(case), own, talk, partial(self._play, case=case))

    def _unit(self, case: Case) -> tuple[str, str, str]:
        return self.subject.id, self.task.task.id, self.task.unit(case)

    async def _job(self, trial: Trial, case: Case, ask: Ask) -> None:
        await trial.run(partial(self._conduct, case, ask))

    async def _conduct(self, case: Case, ask: Ask) -> None:
        # With a product that keeps its own memory, the runner must see every turn, to know if the dialogue can go on.
        tape = Tape(*self._unit(case), {} if self.subject.keeps_memory else self.replies)
        async with _in_play.setdefault(self._unit(case), asyncio.Lock()):
            self._play(tape, case)
            while tape.wanted:
                await tape.fill(ask)
                self._play(tape, case)

    def _play(self, tape: Tape, case: Case) -> None:
        """Go through the case as far as the tape allows, which notes what it lacks."""
        prepared, benchmark, simulator = self.prepared, self.task.benchmark, self.task.simulator_of(case)
        transcript = converse(tape, self.task, case, self.subject)
        if prepared.panel:
            prepared.panel.review(tape, benchmark, case, transcript)
        if simulator and transcript.status == Status.COMPLETE:
            partner = Partner(tape, benchmark, case, simulator, transcript)
            for form in prepared.forms:
                partner.rate(form)
            if prepared.description:
                partner.describe(prepared.description)


def _with_request(total: Forecast | None, request: Request) -> Forecast:
    total = total or Forecast(request.model, 0, 0, 0)
    read = request.prompt().rough_tokens
    return Forecast(
        total.model, total.calls + 1, total.input_tokens + read, total.output_tokens + request.output_tokens
    )
