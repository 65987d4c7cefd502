"""A study's stored labels and draws, set beside its dialogues."""

from collections.abc import Iterator, Mapping

from psymeter.dialogue.labels.points import points_of, population_mark, stored_criterion
from psymeter.dialogue.labels.record import Labelling
from psymeter.dialogue.records import Judgement
from psymeter.dialogue.results import Dialogue
from psymeter.dialogue.task import DialogueTask
from psymeter.store.reader import StudyReader
from psymeter.store.records import Drawn, Label


class StoredLabels:
    def __init__(self, study: StudyReader) -> None:
        self._labels: dict[tuple[str, str], dict[str, list[Label]]] = {}
        self._draws: dict[tuple[str, str], dict[str, list[Drawn]]] = {}
        for label in study.labels():
            self._labels.setdefault((label.subject, label.task), {}).setdefault(label.case, []).append(label)
        for drawn in study.draws():
            self._draws.setdefault((drawn.subject, drawn.task), {}).setdefault(drawn.draw, []).append(drawn)

    def of(self, subject: str, task: DialogueTask, dialogues: Mapping[str, Dialogue]) -> Labelling:
        labels, draws = (held.get((subject, task.task.id), {}) for held in (self._labels, self._draws))
        if not labels and not draws:
            return Labelling(subject)
        cases = units_of(task, dialogues)
        verdicts = {
            cases[unit]: given
            for unit, own in self._labels.get((subject, task.task.id), {}).items()
            if unit in cases and (given := tuple(_verdicts(task, dialogues[cases[unit]], own)))
        }
        mark = population_mark(cases)
        fresh = [rows for name, rows in self._draws.get((subject, task.task.id), {}).items() if name.endswith(mark)]
        return Labelling(subject, verdicts, tuple(_draw(rows, cases) for rows in fresh), len(fresh) < len(draws))


def units_of(task: DialogueTask, dialogues: Mapping[str, Dialogue]) -> dict[str, str]:
    """The cases that can be labelled, by the keys of their replies."""
    return {task.unit(own.case): case for case, own in dialogues.items() if task.benchmark.is_scorable(own.transcript)}


def draw_name(seed: int, units: Mapping[str, str]) -> str:
    return f"seed {seed} of {population_mark(units)}"


def _verdicts(task: DialogueTask, dialogue: Dialogue, labels: list[Label]) -> Iterator[Judgement]:
    points = {stored_criterion(point): point for point in points_of(task.benchmark, dialogue)}
    for label in labels:
        point = points.get(label.criterion)
        values = {words: value for value, words in point.answers.items()} if point else {}
        if point and label.value in values:
            yield Judgement(
                *(point.turn, point.question, point.about),
                judge=label.rater,
                sample=0,
                value=values[label.value],
                answer=label.value,
                reason="",
                level=point.level,
                desired=point.desired,
            )


def _draw(rows: list[Drawn], cases: Mapping[str, str]) -> dict[str, frozenset[str]]:
    topics: dict[str, frozenset[str]] = {}
    for row in rows:
        topics[cases[row.case]] = topics.get(cases[row.case], frozenset()) | {row.criterion}
    return topics
