"""Stored replies, read into dialogues."""

from dataclasses import dataclass

from psymeter.store.reader import StudyReader


@dataclass(frozen=True)
class DialogueResult:
    subject: str


def read_dialogues(study: StudyReader) -> list[DialogueResult]:
    return [DialogueResult(assignment.label) for assignment in study.assignments("dialogue")]
