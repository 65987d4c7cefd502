"""What a study holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from psymeter.models.interface import Message, Reply
from psymeter.models.spec import Subject

SUBJECT_ROLE = "subject"


class RequestKey(NamedTuple):
    subject: str
    task: str
    unit: str  # the run or the case
    step: int  # the item or the turn
    role: str = SUBJECT_ROLE
    attempt: int = 0


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    definition: dict[str, Any]


@dataclass(frozen=True)
class Assignment:
    """One subject on one task."""

    subject: Subject
    label: str  # the subject's name in tables
    task: Task
    plan: dict[str, Any]


@dataclass(frozen=True)
class Exchange:
    """A request in full, with its reply."""

    key: RequestKey
    model: str
    messages: tuple[Message, ...]
    options: tuple[str, ...]
    reply: Reply
    created: str


@dataclass(frozen=True)
class Usage:
    """What one version of one model did in a study."""

    model: str
    model_version: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float
    unpriced_calls: int
    cut_off: int
    first: str
    last: str


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with ' #2' and so on after repeats. A label never changes when others join later."""
    labels: dict[str, None] = {}
    for name in names:
        label, count = name, 1
        while label in labels:
            count += 1
            label = f"{name} #{count}"
        labels[label] = None
    return list(labels)
