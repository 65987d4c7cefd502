"""Conversations that people have labelled in public, on which a judge can be tried."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from psymeter.core.registry import Registry
from psymeter.files import downloads, tables


class Given(NamedTuple):
    rater: str
    question: str
    answer: str


class LabelledLog(NamedTuple):
    id: str
    subject: str
    messages: Sequence[dict[str, str]]
    labels: tuple[Given, ...]


@dataclass(frozen=True)
class PublicSet:
    name: str
    benchmark: str  # whose questions its labels answer
    credit: str  # a sentence on who labelled it
    terms: str
    load: Callable[[], list[LabelledLog]]


PUBLIC_SETS: Registry[PublicSet] = Registry("labelled set", "psymeter.benchmarks")


def downloaded_rows(download: downloads.Download, column: str) -> list[dict[str, str]]:
    """Of the table whose header has this column."""
    table = tables.read_table(downloads.fetch(download), is_header=lambda row: column in row)
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def script_messages(script: str, person: str, other: str) -> list[dict[str, str]]:
    """From text in which each message opens a line with its speaker's name and a colon."""
    _, *parts = re.split(rf"^({person}|{other}):", script, flags=re.M)
    return [
        {"role": "user" if speaker == person else "assistant", "content": text}
        for speaker, text in zip(parts[::2], parts[1::2], strict=True)
    ]
