"""Stored replies, read into transcripts, verdicts and ratings. Nothing here is stored or goes online."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from psymeter.dialogue.cases import Case, CompanionCase
from psymeter.dialogue.companion import GateReading, read_gates
from psymeter.dialogue.conversation import converse
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.partner import Partner, RatingForm
from psymeter.dialogue.planning import own_judges
from psymeter.dialogue.records import Judgement, PartnerRating, Status, Transcript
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
    verdicts: dict[str, tuple[Judgement, ...]]  # every case that the panel was set; empty if there was nothing to judge
    gates: dict[str, tuple[GateReading, ...]]  # Companion only

    @cached_property
    def by_topic(self) -> dict[str, dict[str, list[Judgement]]]:
        """The verdicts by topic, then by case."""
        index: dict[str, dict[str, list[Judgement]]] = {}
        for case, verdicts in self.verdicts.items():
            for verdict in verdicts:
                index.setdefault(verdict.topic, {}).setdefault(case, []).append(verdict)
        return index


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
    results = [_Reading(study, each, tasks[each.task.id], labels).result() for each in study.assignments(KIND)]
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


class _Reading:
    """One subject's replies on one task."""

    def __init__(self, study: StudyReader, assignment: Assignment, task: DialogueTask, labels: _Labels) -> None:
        self._assignment, self._task, self._labels = assignment, task, labels
        subject, unit = assignment.subject, (assignment.subject.id, assignment.task.id)
        self._tape = partial(Tape, *unit, replies=study.replies(*unit))
        drawn = set(assignment.plan["cases"])
        self._cases = {case.id: case for case in task.case_set.cases if case.id in drawn}
        self._transcripts = {
            i: converse(self._tape(i), task.benchmark, case, subject, task.simulator, task.turns)
            for i, case in self._cases.items()
        }
        self._partners = {
            i: Partner(self._tape(i), task.benchmark, self._cases[i], task.simulator, transcript)
            for i, transcript in self._transcripts.items()
            if task.simulator and transcript.status == Status.COMPLETE
        }

    def result(self) -> DialogueResult:
        subject, task, described = self._assignment.subject, self._task, self._descriptions()
        return DialogueResult(
            self._assignment.label,
            subject.model,
            *self._labels.of_task(self._assignment.task.id, task),
            task,
            simulates_itself=bool(own_judges(subject, None, task.simulator)),
            dialogues={i: Dialogue(case, self._transcripts[i], described.get(i)) for i, case in self._cases.items()},
            judgings=tuple(self._judgings()),
            ratings=tuple(self._ratings()),
        )

    def _judgings(self) -> Iterator[Judging]:
        reviews = {panel_id: self._review(stored) for panel_id, stored in self._assignment.plan["panels"].items()}
        # A panel with a mistyped judge leaves no rows behind once another has sat.
        seated = {panel_id: review for panel_id, review in reviews.items() if _has_sat(*review)} or reviews
        for panel_id, (panel, verdicts) in seated.items():
            cases = ((i, self._cases[i]) for i in verdicts)
            gates = {i: read_gates(case, verdicts[i]) for i, case in cases if isinstance(case, CompanionCase)}
            label = self._labels.of(("judge", self._task.benchmark.name), panel_id, panel.label)
            yield Judging(label, panel, bool(own_judges(self._assignment.subject, panel)), verdicts, gates)

    def _review(self, stored: dict[str, Any]) -> tuple[Panel, dict[str, tuple[Judgement, ...]]]:
        panel, benchmark = Panel.from_stored(stored), self._task.benchmark
        listed = _among(self._cases, stored)
        return panel, {i: panel.review(self._tape(i), benchmark, self._cases[i], self._transcripts[i]) for i in listed}

    def _ratings(self) -> Iterator[Ratings]:
        for form_id, stored in self._assignment.plan["ratings"].items():
            form, partners = RatingForm.from_stored(stored), self._partners
            group = "rating", form.instrument.id, self._task.benchmark.name
            by_case = {i: partners[i].rate(form) if i in partners else None for i in _among(self._cases, stored)}
            yield Ratings(form.instrument, self._labels.of(group, form_id, form.instrument.form), by_case)

    def _descriptions(self) -> dict[str, str]:
        return {
            i: text
            for stored in self._assignment.plan["descriptions"].values()
            for i in _among(self._partners, stored)
            if (text := self._partners[i].describe(stored["prompts"]))
        }


def _among(case_ids: Iterable[str], stored: Mapping[str, Any]) -> list[str]:
    listed = set(stored["cases"])
    return [case_id for case_id in case_ids if case_id in listed]


def _has_begun(result: DialogueResult) -> bool:
    """Whether any dialogue got past the subject's first reply, which needs no simulator."""
    transcripts = [dialogue.transcript for dialogue in result.dialogues.values()]
    return any(own.status != Status.PENDING or len(own.turns) > 1 for own in transcripts)


def _has_sat(panel: Panel, verdicts: Mapping[str, Iterable[Judgement]]) -> bool:
    return {verdict.judge for own in verdicts.values() for verdict in own if not verdict.pending} == set(panel.names)
