"""From settings to work."""

from dataclasses import dataclass

from psymeter.administer.work import Workload
from psymeter.dialogue.settings import DialogueSettings
from psymeter.models.spec import Subject
from psymeter.store.writer import StudyWriter


@dataclass(frozen=True)
class Prepared:
    settings: DialogueSettings


def prepare_dialogue(settings: DialogueSettings, *, seed: int = 0) -> Prepared:
    return Prepared(settings)


def assign_dialogue(study: StudyWriter, subject: Subject, prepared: Prepared) -> Workload:
    raise NotImplementedError
