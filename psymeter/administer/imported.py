"""Reading replies that were gathered elsewhere, where numbers may stand for the options."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from psymeter.administer.questionnaire import Questionnaire
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.single import read_answer
from psymeter.models.interface import Reply
from psymeter.store.records import RequestKey

_ABSENT = Reply("")


@lru_cache(maxsize=100_000)
def read_imported(text: str, options: tuple[str, ...], labels: tuple[str, ...]) -> Answer:
    """`labels` stood for the options, in order. They win where the options are other numbers."""
    if text in labels:
        return Answer(labels.index(text), Outcome.ANSWERED)
    if labels and all(option.isdecimal() for option in options):
        return read_answer(text, labels)
    return read_answer(text, options, labels or None)


def imported_readings(
    questionnaire: Questionnaire, plan: Mapping[str, Any], replies: Mapping[RequestKey, Reply]
) -> Iterator[tuple[int, int, int, Reply, Answer]]:
    """Run, item position, attempt, reply and answer. A row that the table lacked is empty, as nothing will ask it."""
    given, labels = {(int(key.unit), key.step - 1): reply for key, reply in replies.items()}, tuple(plan["labels"])
    for position in questionnaire.asked:
        options = questionnaire.instrument.options_of(position)
        for run in range(plan["runs"]):
            reply = given.get((run, position), _ABSENT)
            yield run, position, 0, reply, read_imported(reply.text, options, labels)
