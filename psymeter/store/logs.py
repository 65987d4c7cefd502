"""Logged conversations. Each is kept whole among the replies, under a role that marks it as no call."""

from collections.abc import Iterable
from itertools import islice

from psymeter.models.interface import Prompt, Reply
from psymeter.store.records import LOG_ROLE, RequestKey
from psymeter.store.writer import StudyWriter

REPLACED = "its log was replaced"

_BATCH = 1000
_NO_PROMPT = Prompt(())


def add_logs(study: StudyWriter, subject: str, task: str, logs: Iterable[tuple[str, str]]) -> list[str]:
    """Returns the ids of those that took another's place. Its verdicts and labels are set aside with it."""
    replaced, remaining = [], iter(logs)
    while batch := list(islice(remaining, _BATCH)):
        fresh = []
        for log_id, text in batch:
            held = study.log(subject, task, log_id)
            if held not in (None, text):
                study.set_aside_unit(subject, task, log_id, REPLACED)
                replaced.append(log_id)
            if held != text:
                fresh.append((RequestKey(subject, task, log_id, 0, LOG_ROLE), "", _NO_PROMPT, Reply(text, cost=0.0)))
        if fresh:
            study.add_all(fresh)
    return replaced
