"""Entering one subject's logs in a study."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from psymeter.administer.work import Workload
from psymeter.core.text import count
from psymeter.core.wording import listed
from psymeter.dialogue.cases import Case
from psymeter.dialogue.labels.loading import draw_name, units_of
from psymeter.dialogue.labels.points import points_of, read_label, stored_criterion
from psymeter.dialogue.logs.meeting import LogMeeting
from psymeter.dialogue.logs.preparing import LogSettings
from psymeter.dialogue.logs.task import LogTask
from psymeter.dialogue.planning import merge_plans, own_judges
from psymeter.dialogue.preparing import Prepared
from psymeter.dialogue.task import KIND
from psymeter.models.spec import Subject
from psymeter.store.logs import add_logs
from psymeter.store.records import Drawn, Label
from psymeter.store.writer import StudyWriter

log = logging.getLogger(__name__)

NAMED_LOGS = 5


def log_task(study: StudyWriter, prepared: Prepared) -> tuple[LogTask, Sequence[Case]]:
    """With the few cases that controls draw on, which stay those that the study began with."""
    task = LogTask(prepared.benchmark, prepared.case_set, None, prepared.turns, prompts="")
    if held := next((each.definition for each in study.tasks(KIND) if each.id == task.task.id), None):
        common = dict(task.case_set.common)
        cases = tuple(task.benchmark.case_type.model_validate(case | common) for case in held["cases"])
        task = replace(task, case_set=replace(task.case_set, cases=cases))
    return task, task.case_set.cases


def assign_logs(study: StudyWriter, subject: Subject, prepared: Prepared, settings: LogSettings) -> Workload:
    """Store the subject's logs, and return what is still to ask about them. Other stored logs go to no judge."""
    (task, _), panel = log_task(study, prepared), prepared.panel
    assert panel, "seat_panel refuses a benchmark that lacks its judges"
    ids = settings.spool.ids(subject.model)
    plan = {"cases": ids, **task.copy, "panels": {panel.id: panel.stored() | {"cases": ids}}}
    earlier = study.plan(subject.id, task.task.id) or {"ratings": {}, "descriptions": {}}
    study.assign(subject, task.task, merge_plans(earlier, plan))
    if replaced := add_logs(study, subject.id, task.task.id, settings.spool.logs(subject.model)):
        log.warning(
            "%s: the study held %s with the same id and other text (%s), and now scores the new text. If they are "
            "other conversations, give them ids of their own.",
            *(subject.model, count(len(replaced), "log"), listed(replaced, most=NAMED_LOGS)),
        )
    if settings.labels:
        _add_labels(study, subject, task, settings, prepared.seed)
    if own := own_judges(subject, panel):
        log.warning("%s judges its own logs, and models favour their own replies. Choose another.", own)
    return LogMeeting(study, task, subject, panel).workload(ids)


def _add_labels(study: StudyWriter, subject: Subject, task: LogTask, settings: LogSettings, seed: int) -> None:
    """People labelled every log of a public set, so that all of them count as drawn."""
    ids, owner = study.plan(subject.id, task.task.id)["cases"], (subject.id, task.task.id)
    dialogues = {each.case.id: each for each in task.dialogues(study, subject.id, ids)}
    draw = draw_name(seed, units_of(task, dialogues))

    def labels() -> Iterator[tuple[Label, Drawn]]:
        for log_id, dialogue in dialogues.items():
            points = {point.question: point for point in points_of(task.benchmark, dialogue)}
            for rater, question, answer in settings.labels.get(log_id, ()):
                point = points.get(question)
                if point and (value := read_label(point, answer)) is not None:
                    label = Label(*owner, log_id, stored_criterion(point), rater, point.answers[value], drawn=True)
                    yield label, Drawn(draw, *owner, log_id, point.topic)

    found = list(labels())
    study.add_labels(label for label, _ in found)
    study.add_draws(drawn for _, drawn in found)
