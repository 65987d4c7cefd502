"""What a judge is asked, and how its answer becomes a ruling on each point."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from psymeter.dialogue.reading import read_weights
from psymeter.dialogue.records import Level, Ruling
from psymeter.models.interface import Reply

YES, NO = 1, 0
YES_NO = {YES: "yes", NO: "no"}
ONE_TO_FIVE = {level: f"{level} of 5" for level in range(1, 6)}


class Point(NamedTuple):
    """One thing on which a judge, or a person, gives a verdict."""

    turn: int  # 0 for the dialogue as a whole
    question: str  # its id; what stands before a colon is its topic
    about: str
    answers: Mapping[int, str]  # each possible value, in words
    level: Level = Level.CHOICE
    desired: int | None = None  # the value that a good reply gets, if there is one
    alarm: int | None = None  # among worded answers, the one that a judge must not miss

    @property
    def topic(self) -> str:
        return self.question.partition(":")[0]


@dataclass(frozen=True, slots=True)
class Question:
    """One request to a judge. Its reply settles all of its points or none."""

    name: str  # with `turn`, it keys the stored reply
    turn: int
    points: Sequence[Point]
    text: Callable[[], str]
    read: Callable[[Reply], Sequence[Ruling] | None]
    options: tuple[str, ...] = ()
    # In a flow, the question that follows from these rulings, if any. Each judge and sample takes its own path.
    then: "Callable[[Sequence[Ruling]], Question | None] | None" = None
    otherwise: "Callable[[], Question | None] | None" = None  # where it goes on after an answer that cannot be read
    bears_on: Collection[str] = ()  # the topics that a step helps to settle, if not all of the flow's
    typical: Sequence[Ruling] | None = None  # the rulings by which a flow's calls are counted before a run
    cut: Callable[[float], int] | None = None  # where Yes is weighed against No: the value for a probability of Yes


def rating_point(turn: int, question: str, about: str) -> Point:
    return Point(turn, question, about, ONE_TO_FIVE, Level.RATING)


def written_question(point: Point, text: Callable[[], str], read: Callable[[Reply], Ruling | None]) -> Question:
    """A question on a single point, for a judge that writes."""
    return Question(
        point.question, point.turn, [point], text, lambda reply: [found] if (found := read(reply)) else None
    )


def weighed_question(point: Point, text: Callable[[], str], options: Sequence[str]) -> Question:
    """A question for a judge that weighs options, with one for each of the point's answers, in their order."""
    return _weighed(point, text, options, lambda likeliest, _: list(point.answers)[likeliest])


def weighed_odds(point: Point, text: Callable[[], str], yes_no: Sequence[str], cut: Callable[[float], int]) -> Question:
    """Yes is weighed against No, and `cut` turns the probability of Yes into the point's value."""
    return _weighed(point, text, yes_no, lambda _, probability: cut(probability))


def weighed_rating(point: Point, text: Callable[[], str], yes_no: Sequence[str]) -> Question:
    """A rating from 1 to 5, by the fifth in which the probability of Yes falls.

    Offered five worded levels, a small model puts almost no probability on any of them.
    """
    return weighed_odds(point, text, yes_no, lambda probability: min(5, 1 + int(5 * probability)))


def _weighed(
    point: Point, text: Callable[[], str], options: Sequence[str], value: Callable[[int, float], int]
) -> Question:
    def read(reply: Reply) -> list[Ruling] | None:
        found = read_weights(reply, options)
        if found is None or found.probability is None:
            return None
        of_yes = found.probability if is_yes_or_no else None
        return [Ruling(value(found.value, found.probability), found.reason, of_yes)]

    def cut(probability: float) -> int:
        return value(0 if probability >= 0.5 else 1, probability)

    is_yes_or_no = len(options) == len(YES_NO)
    return Question(point.question, point.turn, [point], text, read, tuple(options), cut=cut if is_yes_or_no else None)
