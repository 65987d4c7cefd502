"""What people made of one subject's dialogues, and which of them were drawn at random."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from psymeter.dialogue.records import Judgement

FILLED_SHARE = 0.9  # of the rows down to the last label. With more gaps, people may have chosen what to skip.

Draw = Mapping[str, frozenset[str]]  # the topics drawn for each case, in the order of the sheet


@dataclass(frozen=True)
class Labelling:
    subject: str = ""  # its id in the study
    verdicts: Mapping[str, tuple[Judgement, ...]] = field(default_factory=dict)  # by case; each `judge` is a rater
    draws: tuple[Draw, ...] = ()  # those that were made from the cases as they now stand
    is_outgrown: bool = False  # whether cases were added since another draw

    def random_sample(self, is_drawn: Callable[[str, Collection[str]], bool], labelled: Collection[str]) -> list[str]:
        """The labelled cases that are a random sample. `is_drawn` takes a case and the topics drawn for it.

        A sheet is in random order, so any run from its top is a sample too.
        """
        sample: dict[str, None] = {}
        for draw in self.draws:
            order = [case for case, topics in draw.items() if is_drawn(case, topics)]
            done = [position for position, case in enumerate(order, 1) if case in labelled]
            if done and len(done) >= FILLED_SHARE * done[-1]:
                sample |= dict.fromkeys(order[position - 1] for position in done)
            else:
                sample |= dict.fromkeys(takewhile(labelled.__contains__, order))
        return list(sample)

    def random_sample_on(self, topic: str) -> list[str]:
        labelled = {case for case, own in self.verdicts.items() if any(each.topic == topic for each in own)}
        return self.random_sample(lambda _, topics: topic in topics, labelled)


def by_point(verdicts: Iterable[Judgement]) -> dict[tuple[int, str], list[Judgement]]:
    points: dict[tuple[int, str], list[Judgement]] = {}
    for verdict in verdicts:
        points.setdefault((verdict.turn, verdict.question), []).append(verdict)
    return points
