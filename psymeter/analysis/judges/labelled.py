"""Each point that people labelled, with the judges' verdicts on it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from psymeter.dialogue.labels.points import points_of
from psymeter.dialogue.labels.record import by_point
from psymeter.dialogue.panel import majority
from psymeter.dialogue.questions import NO, YES, YES_NO, Point
from psymeter.dialogue.records import Judgement, Level
from psymeter.dialogue.results import DialogueResult, Judging
from psymeter.dialogue.scales import mean_rating


@dataclass(frozen=True, repr=False)
class Labelled:
    result: DialogueResult
    case: str
    point: Point
    people: Mapping[str, float]  # by rater
    verdicts: Sequence[Judgement]  # of one judge, or of a panel

    @property
    def conversation(self) -> tuple[str, str, str]:
        return self.result.subject, self.result.form, self.case

    @property
    def is_rating(self) -> bool:
        return self.point.level is Level.RATING

    @property
    def judged(self) -> float:
        """NaN where there is no verdict. A mean of ratings is taken to the nearest half, as a median of people is."""
        if self.is_rating:
            mean = mean_rating(self.verdicts).score
            return mean if math.isnan(mean) else round(2 * mean) / 2
        value = majority(self.verdicts)
        return math.nan if value is None else _compared(self.point, value)

    @property
    def consensus(self) -> list[float]:
        """The people's median rating, or their commonest answer: several, where they are tied."""
        if self.is_rating:
            return [median(self.people.values())]
        counts = Counter(self.people.values())
        return [value for value, times in counts.items() if times == max(counts.values())]

    @property
    def odds(self) -> float:
        """The judge's probability of Yes, where it weighed Yes against No."""
        given = [verdict.probability for verdict in self.verdicts if verdict.probability is not None]
        return fmean(given) if given else math.nan

    @property
    def alarm(self) -> int | None:
        """The answer that a judge can miss: the one that counts against the reply, or else Yes."""
        point = self.point
        if point.answers == YES_NO or point.level is Level.OCCURRENCE:
            return NO if point.desired == YES else YES
        return point.alarm

    @property
    def gap(self) -> float:
        """From 0 to 1: how far the judge is from each person, on average."""
        judged, values = self.judged, self.people.values()
        if not self.is_rating:
            return fmean(value != judged for value in values)
        return fmean(abs(value - judged) for value in values) / (max(self.point.answers) - min(self.point.answers))

    def in_words(self, value: float) -> str:
        answers = YES_NO if self.point.level is Level.OCCURRENCE else self.point.answers
        return answers[int(value)] if value in answers else f"{value:g}"


def labelled_points(result: DialogueResult, judging: Judging, judge: str | None = None) -> Iterator[Labelled]:
    """With the verdicts of one member of the panel, or of all."""
    for case, labels in result.labelling.verdicts.items():
        if case not in judging.verdicts:
            continue
        given = by_point(labels)
        judged = by_point(each for each in judging.verdicts[case] if judge in (None, each.judge))
        for point in points_of(result.task.benchmark, result.dialogues[case]):
            if own := given.get((point.turn, point.question)):
                people = {label.judge: _compared(point, label.value or 0) for label in own}
                yield Labelled(result, case, point, people, judged.get((point.turn, point.question), ()))


def _compared(point: Point, value: int) -> int:
    return int(bool(value)) if point.level is Level.OCCURRENCE else value
