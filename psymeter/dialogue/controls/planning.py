"""Entering a task's controls in a study, and asking those that it lacks."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from psymeter.administer.work import Ask, Forecast, Job, Workload
from psymeter.core.scores import OK
from psymeter.dialogue.cases import Case
from psymeter.dialogue.controls.findings import control_findings
from psymeter.dialogue.controls.kit import Kit, note_name, takes_controls
from psymeter.dialogue.controls.loading import StoredControls
from psymeter.dialogue.controls.stock import STOCK_LINE, asked_once, stock_dialogue
from psymeter.dialogue.controls.trying import judge_controls, simulator_controls
from psymeter.dialogue.meeting import with_request
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.retaking import Audit
from psymeter.dialogue.tape import Tape
from psymeter.dialogue.task import DialogueTask
from psymeter.models.spec import ModelSpec, Subject
from psymeter.store.reader import StudyReader
from psymeter.store.records import CONTROLS, RequestKey
from psymeter.store.writer import StudyWriter

log = logging.getLogger(__name__)


class _Errand(NamedTuple):
    task: str
    units: tuple[str, ...]
    play: Callable[[Sequence[Tape]], object]  # takes a tape for each unit


class ControlPlanner:
    """For one command. What two of its panels or tasks share is counted, and asked, once."""

    def __init__(self, study: StudyWriter) -> None:
        self._study = study
        self._replies = cache(partial(study.replies, CONTROLS))
        self._planned: set[RequestKey] = set()
        self._locks: dict[tuple[str, str], asyncio.Lock] = {}

    def assign(
        self, task: DialogueTask, cases: Sequence[Case], panel: Panel | None, *, seed: int, wanted: bool | None
    ) -> Workload | None:
        """Call it before the task is entered in the study. Where `wanted` is None, the folder goes on as it began."""
        if not (takes_controls(self._study, task.benchmark.name) if wanted is None else wanted):
            return None
        kit, languages = Kit.made(self._study, task, cases, seed), {case.language for case in cases}
        self._study.set_note(note_name(task), kit.stored())
        errands = list(_errands(kit, panel, languages))
        jobs: list[Job] = []
        totals: dict[str, Forecast] = {}
        for errand in errands:
            rehearsals = self._tapes(errand, rehearsal=True)
            errand.play(rehearsals)
            fresh = {each.key: each for tape in rehearsals for each in tape.wanted if each.key not in self._planned}
            self._planned |= fresh.keys()
            jobs += [partial(self._conduct, errand)] if fresh else []
            for request in fresh.values():
                totals[request.model.id] = with_request(totals.get(request.model.id), request)
        return Workload(
            _pace_setter([total.model for total in totals.values()]),
            task.benchmark.name,
            "controls",
            jobs,
            list(totals.values()),
            retake=partial(_retake, errands),
            appraise=partial(self._warn, kit, panel, languages),
        )

    def _tapes(self, errand: _Errand, *, rehearsal: bool = False) -> list[Tape]:
        replies = self._replies(errand.task)
        return [Tape(CONTROLS, errand.task, unit, replies, rehearsal=rehearsal) for unit in errand.units]

    async def _conduct(self, errand: _Errand, ask: Ask) -> None:
        tapes = self._tapes(errand)
        errand.play(tapes)
        while any(tape.wanted for tape in tapes):
            for unit, tape in zip(errand.units, tapes, strict=True):
                async with self._locks.setdefault((errand.task, unit), asyncio.Lock()):  # pairs may share a reply
                    await tape.fill(ask)
            errand.play(tapes)

    def _warn(self, kit: Kit, panel: Panel | None, languages: Collection[str]) -> None:
        stored = StoredControls(kit, partial(self._study.replies, CONTROLS))
        records = [stored.simulator(languages), *(stored.judges(panel, languages) if panel else ())]
        findings = [finding for record in records if record for finding in control_findings(record)]
        if grave := [finding.text for finding in findings if finding.verdict != OK]:
            log.warning(
                "%s: %s The run goes on, and its scores will say so. To choose another model, stop it with Ctrl-C.",
                *(kit.task.benchmark.title, " ".join(grave)),
            )


def _errands(kit: Kit, panel: Panel | None, languages: Collection[str]) -> Iterator[_Errand]:
    task = kit.task
    if task.simulator and task.benchmark.appraises:
        yield from (_Errand(*control) for control in simulator_controls(kit, task.simulator, languages))
    if panel:
        yield from (_Errand(*each) for judge in panel.judges for each in judge_controls(kit, panel, judge, languages))
    for case in kit.sample if task.benchmark.has_better_and_worse else ():
        yield _Errand(task.task.id, (task.unit(case),), partial(_play_stock, kit, panel, case))


def _play_stock(kit: Kit, panel: Panel | None, case: Case, tapes: Sequence[Tape]) -> None:
    transcript = stock_dialogue(tapes[0], kit, case)
    if panel:
        asked_once(panel).review(tapes[0], kit.task.benchmark, case, transcript)


def _retake(errands: Sequence[_Errand], study: StudyReader, everything: bool) -> Iterator[RequestKey]:
    stored = cache(partial(study.replies, CONTROLS))
    for errand in errands:
        audits = [Audit((CONTROLS, errand.task, unit), stored(errand.task)) for unit in errand.units]
        errand.play(audits)
        yield from (key for audit in audits for key in (audit.heard if everything else audit.failed))


def _pace_setter(models: Sequence[ModelSpec]) -> Subject:
    """The runner takes the number of jobs to run side by side from a workload's subject."""
    widest = max(models, key=lambda model: (model.backend.in_process, model.concurrency), default=STOCK_LINE)
    return Subject(model=widest.model, name=CONTROLS, concurrency=widest.concurrency)
