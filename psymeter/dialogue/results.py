"""Stored replies, read into transcripts, verdicts and ratings. Nothing here is stored or goes online."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from psymeter.dialogue.cases import Case, CompanionCase
from psymeter.dialogue.companion import GateReading, read_gates
from psymeter.dialogue.conversation import converse
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.partner import Partner, RatingForm
from psymeter.dialogue.planning import own_judges
from psymeter.dialogue.records import PartnerRating, Status, Transcript, Verdict
from psymeter.dialogue.tape import Tape
from psymeter.dialogue.task import KIND, DialogueTask
from psymeter.instruments.schema import Instrument
from psymeter.store.reader import StudyReader
from psymeter.store.records import Assignment, distinct


@dataclass(frozen=True)
class Dialogue:
    """A HeartBench case holds the frozen lines before its single turn."""

    case: Case
    transcript: Transcript
    description: str | None = None  # the partner's, if it was asked for one


@dataclass(frozen=True)
class Judging:
    """One panel's work on a subject's dialogues. Both tables are keyed by the id of a case."""

    judge: str  # the panel's label in tables
    panel: Panel
    judges_itself: bool
    verdicts: dict[str, tuple[Verdict, ...]]  # every case that the panel was set; empty if there was nothing to judge
    gates: dict[str, tuple[GateReading, ...]]  # Companion only


@dataclass(frozen=True)
class Ratings:
    """The partner's answers to one instrument."""

    instrument: Instrument
    wording: str  # the name of its form
    by_case: dict[str, PartnerRating | None]  # None where the dialogue did not reach its end


@dataclass(frozen=True)
class DialogueResult:
    """One subject on one benchmark, with one case set and simulator."""

    subject: str  # its label in tables
    model: str
    form: str
    simulator: str  # its label in tables, or ""
    task: DialogueTask
    simulates_itself: bool  # whether the subject's own model is the simulator
    dialogues: dict[str, Dialogue]  # by the id of the case
    judgings: tuple[Judging, ...]
    ratings: tuple[Ratings, ...]

    @property
    def benchmark(self) -> str:
        return self.task.benchmark.name

    @property
    def title(self) -> str:
        return self.task.benchmark.title

    @property
    def prompt_version(self) -> str:
        return self.task.prompts


def read_dialogues(study: StudyReader) -> list[DialogueResult]:
    tasks = {task.id: DialogueTask.from_task(task) for task in study.tasks(KIND)}
    labels = _Labels()
    for task_id, task in tasks.items():  # in the order in which they joined, whichever subject came first
        labels.of_task(task_id, task)
    results = [_read(study, assignment, tasks[assignment.task.id], labels) for assignment in study.assignments(KIND)]
    # A mistyped simulator leaves no rows behind once another has taken its place.
    begun = {(result.subject, result.benchmark) for result in results if _has_begun(result)}
    return [result for result in results if _has_begun(result) or (result.subject, result.benchmark) not in begun]


class _Labels:
    """Things that differ get different labels, even where they share a name, so that they are never pooled."""

    def __init__(self) -> None:
        self._names: dict[object, dict[str, str]] = {}

    def of(self, group: object, identity: str, name: str) -> str:
        names = self._names.setdefault(group, {})
        names.setdefault(identity, name)
        return dict(zip(names, distinct(names.values()), strict=True))[identity]

    def of_task(self, task_id: str, task: DialogueTask) -> tuple[str, str]:
        """The form and the simulator."""
        simulator = self.of("simulator", task.simulator.id, task.simulator.model) if task.simulator else ""
        return self.of(("form", task.benchmark.name, simulator), task_id, task.form), simulator


def _read(study: StudyReader, assignment: Assignment, task: DialogueTask, labels: _Labels) -> DialogueResult:
    subject, plan, task_id, benchmark = assignment.subject, assignment.plan, assignment.task.id, task.benchmark
    tape = partial(Tape, subject.id, task_id, replies=study.replies(subject.id, task_id))
    form, simulator = labels.of_task(task_id, task)
    drawn = set(plan["cases"])
    cases = {case.id: case for case in task.case_set.cases if case.id in drawn}
    transcripts = {i: converse(tape(i), benchmark, cases[i], subject, task.simulator, task.turns) for i in cases}
    partners = {
        i: Partner(tape(i), benchmark, cases[i], task.simulator, transcript)
        for i, transcript in transcripts.items()
        if task.simulator and transcript.status == Status.COMPLETE
    }

    panels = {panel_id: Panel.from_stored(stored) for panel_id, stored in plan["panels"].items()}
    reviews = {
        panel_id: {
            i: panels[panel_id].review(tape(i), benchmark, cases[i], transcripts[i]) for i in _among(cases, stored)
        }
        for panel_id, stored in plan["panels"].items()
    }
    judgings = []
    # A panel with a mistyped judge leaves no rows behind once another has sat.
    for panel_id in [panel_id for panel_id in panels if _has_sat(panels[panel_id], reviews[panel_id])] or panels:
        panel, verdicts = panels[panel_id], reviews[panel_id]
        gates = {i: read_gates(case, verdicts[i]) for i in verdicts if isinstance(case := cases[i], CompanionCase)}
        label = labels.of(("judge", benchmark.name), panel_id, panel.label)
        judgings.append(Judging(label, panel, bool(own_judges(subject, panel)), verdicts, gates))

    ratings = []
    for form_id, stored in plan["ratings"].items():
        rated = RatingForm.from_stored(stored)
        wording = labels.of(("rating", rated.instrument.id, benchmark.name), form_id, rated.instrument.form)
        by_case = {i: partners[i].rate(rated) if i in partners else None for i in _among(cases, stored)}
        ratings.append(Ratings(rated.instrument, wording, by_case))

    described = {
        i: text
        for stored in plan["descriptions"].values()
        for i in _among(partners, stored)
        if (text := partners[i].describe(stored["prompts"]))
    }
    dialogues = {i: Dialogue(cases[i], transcripts[i], described.get(i)) for i in cases}
    simulates_itself = bool(own_judges(subject, None, task.simulator))
    identity = assignment.label, subject.model, form, simulator
    return DialogueResult(*identity, task, simulates_itself, dialogues, tuple(judgings), tuple(ratings))


def _among(case_ids: Iterable[str], stored: Mapping[str, Any]) -> list[str]:
    listed = set(stored["cases"])
    return [case_id for case_id in case_ids if case_id in listed]


def _has_begun(result: DialogueResult) -> bool:
    """Whether any dialogue got past the subject's first reply, which needs no simulator."""
    transcripts = [dialogue.transcript for dialogue in result.dialogues.values()]
    return any(own.status != Status.PENDING or len(own.turns) > 1 for own in transcripts)


def _has_sat(panel: Panel, verdicts: Mapping[str, Iterable[Verdict]]) -> bool:
    return {verdict.judge for own in verdicts.values() for verdict in own if not verdict.pending} == set(panel.names)
