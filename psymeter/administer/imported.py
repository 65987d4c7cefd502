"""Reading replies that were gathered elsewhere, where numbers may stand for the options."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from psymeter.administer.questionnaire import Questionnaire
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.single import read_answer
from psymeter.store.records import Said


@lru_cache(maxsize=100_000)
def read_imported(text: str, options: tuple[str, ...], labels: tuple[str, ...]) -> Answer:
    """`labels` stood for the options, in order. They win where the options are other numbers."""
    if text in labels:
        return Answer(labels.index(text), Outcome.ANSWERED)
    if labels and all(option.isdecimal() for option in options):
        return read_answer(text, labels)
    return read_answer(text, options, labels or None)


def imported_readings(
    questionnaire: Questionnaire, plan: Mapping[str, Any], replies: Iterable[Said]
) -> Iterator[tuple[int, int, int, str, None, Answer]]:
    """Run, item position, attempt, text, weights and answer. A row that the table lacked is empty: nothing asks it."""
    given, labels = {(int(unit), step - 1): text for unit, step, _, text, *_ in replies}, tuple(plan["labels"])
    for position in questionnaire.asked:
        options = questionnaire.instrument.options_of(position)
        for run in range(plan["runs"]):
            text = given.get((run, position), "")
            yield run, position, 0, text, None, read_imported(text, options, labels)
