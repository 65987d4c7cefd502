"""Cut-points for a weighing judge's odds, from people's labels.

A labelled case is judged at cut-points that the other labels set, so that no agreement or correction is flattered.
"""

from collections.abc import Iterable, Iterator
from statistics import median_low

from psymeter.core.hashing import digest
from psymeter.dialogue.cut_points import CutPoints, Example, Odds
from psymeter.dialogue.labels.record import by_point
from psymeter.dialogue.records import Level
from psymeter.dialogue.results import DialogueResult

FOLDS = 10
FEWEST_CASES = 15  # for a judge and criterion


class LabelCuts:
    """The judge is made to give each verdict as often as people do, so only a random sample can set them."""

    def __init__(self, results: Iterable[DialogueResult]) -> None:
        by_odds: dict[Odds, dict[tuple[object, ...], tuple[int, Example]]] = {}
        for result in results:
            for place, case, example in _examples(result):
                by_odds.setdefault(example.odds, {})[place] = _fold(case), example
        kept = [each for own in by_odds.values() if len(own) >= FEWEST_CASES for each in own.values()]
        self.whole = CutPoints.fit(example for _, example in kept)
        self._without = [CutPoints.fit(example for own, example in kept if own != fold) for fold in range(FOLDS)]

    def held_out(self, case: str) -> CutPoints:
        return self._without[_fold(case)]


def label_cuts(results: Iterable[DialogueResult]) -> dict[str, LabelCuts]:
    """By the name of a rubric, where labels set any."""
    alike: dict[str, list[DialogueResult]] = {}
    for result in results:
        if result.labelling.draws:
            alike.setdefault(result.task.rubric_name, []).append(result)
    return {name: cuts for name, own in alike.items() if (cuts := LabelCuts(own)).whole.cuts}


def _fold(case: str) -> int:
    """Subjects' answers to one case are alike, so they are held out together."""
    return int(digest(["fold", case]), 16) % FOLDS


def _examples(result: DialogueResult) -> Iterator[tuple[tuple[object, ...], str, Example]]:
    """Each with what tells it from the same judge's verdict on another panel, and its case."""
    labelling, samples = result.labelling, dict[str, set[str]]()
    for judging in result.judgings:
        ids = {name: judge.id for name, judge in zip(judging.panel.names, judging.panel.judges, strict=True)}
        for case, labels in labelling.verdicts.items():
            given = by_point(labels)
            for verdict in judging.verdicts.get(case, ()):
                point = verdict.turn, verdict.question
                if verdict.probability is None or verdict.level is Level.OCCURRENCE or point not in given:
                    continue
                if verdict.topic not in samples:
                    samples[verdict.topic] = set(labelling.random_sample_on(verdict.topic))
                if case in samples[verdict.topic]:
                    odds, label = (
                        Odds(ids[verdict.judge], verdict.topic),
                        median_low(v.value or 0 for v in given[point]),
                    )
                    example = Example(odds, verdict.probability, label, verdict.level is Level.RATING)
                    yield (result.subject, result.form, case, *point), case, example
