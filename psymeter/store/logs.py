"""Logged conversations. Each is kept whole among the replies, under a role that marks it as no call."""

from collections.abc import Iterable, Iterator
from itertools import islice

from psymeter.models.interface import Prompt, Reply
from psymeter.store.formats import column_list
from psymeter.store.reader import StudyReader
from psymeter.store.records import LOG_ROLE, RequestKey
from psymeter.store.writer import StudyWriter

REPLACED = "its log was replaced"

_BATCH = 1000
_NO_PROMPT = Prompt(())
_TEXT = column_list("replies").split(", ").index("text")


def add_logs(study: StudyWriter, subject: str, task: str, logs: Iterable[tuple[str, str]]) -> list[str]:
    """Returns the ids of those that took another's place. Its verdicts and labels are set aside with it."""
    replaced, remaining = [], iter(logs)
    while batch := list(islice(remaining, _BATCH)):
        fresh = []
        for log_id, text in batch:
            held = _text(study, subject, task, log_id)
            if held not in (None, text):
                study.set_aside_unit(subject, task, log_id, REPLACED)
                replaced.append(log_id)
            if held != text:
                fresh.append((RequestKey(subject, task, log_id, 0, LOG_ROLE), "", _NO_PROMPT, Reply(text, cost=0.0)))
        if fresh:
            study.add_all(fresh)
    return replaced


def read_logs(study: StudyReader, subject: str, task: str, ids: Iterable[str]) -> Iterator[tuple[str, str]]:
    for log_id in ids:
        if (text := _text(study, subject, task, log_id)) is not None:
            yield log_id, text


def verdicts_on(study: StudyReader, subject: str, task: str, log_id: str) -> dict[RequestKey, Reply]:
    keys = [RequestKey(*row[:6]) for row in study.rows("replies", subject=subject, task=task, unit=log_id)]
    return {key: reply for key in keys if key.role != LOG_ROLE and (reply := study.reply(key))}


def _text(study: StudyReader, subject: str, task: str, log_id: str) -> str | None:
    row = study.rows("replies", subject=subject, task=task, unit=log_id, role=LOG_ROLE).fetchone()
    return row and row[_TEXT]
