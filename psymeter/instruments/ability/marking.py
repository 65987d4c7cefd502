"""The arithmetic of ability tests. An item's mark is a share of the perfect one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from psymeter.instruments.ability.schema import ProblemQuestion

INTENSITIES = tuple(str(level) for level in range(11))


class Marking(ABC):
    unanswered: float  # the credit for a reply that holds no answer; NaN leaves the item out
    readable_floor: float  # the share of items that must have a mark before there is a total

    @abstractmethod
    def credit(self, question: ProblemQuestion, answer: float) -> float: ...

    @abstractmethod
    def mark(self, credits: Sequence[float]) -> float:
        """From the mean credit on each of an item's questions."""


class Choice(Marking):
    """An item is right when all of its questions are. Each is asked alone, so their shares multiply."""

    unanswered = 0.0  # or a model could raise its score by declining what it finds hard
    readable_floor = 0.0

    def credit(self, question: ProblemQuestion, answer: float) -> float:
        return float(answer == question.key)

    def mark(self, credits: Sequence[float]) -> float:
        return math.prod(credits)


class Intensity(Marking):
    """The full-scale scoring of EQ-Bench v2 (Paech 2023), which is not clipped below."""

    unanswered = math.nan
    readable_floor = 0.8333

    def credit(self, question: ProblemQuestion, answer: float) -> float:
        distance = abs(answer - question.key)
        if 0 < distance <= 5:
            return -6.5 / (1 + math.exp(-1.2 * (distance - 4)))
        return -distance

    def mark(self, credits: Sequence[float]) -> float:
        return (10 + 0.7477 * sum(credits)) / 10


MARKINGS: dict[str, Marking] = {"choice": Choice(), "intensity": Intensity()}
