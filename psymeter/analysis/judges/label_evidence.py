"""What people's labels say about each score."""

from collections.abc import Sequence
from typing import NamedTuple

from psymeter.analysis.judges.against_people import AgainstPeople, by_criterion
from psymeter.analysis.judges.correction import Correction, correct, people_scales
from psymeter.analysis.judges.labelled import Labelled, labelled_points
from psymeter.dialogue.results import DialogueResult, judgings
from psymeter.dialogue.scales import Scale


class LabelEvidence(NamedTuple):
    agreements: tuple[AgainstPeople, ...] = ()  # of its panel, on each labelled criterion that it rests on
    correction: Correction = Correction()


class LabelChecks:
    """A panel's agreement is pooled over the subjects that it judged on one benchmark."""

    def __init__(self, results: Sequence[DialogueResult]) -> None:
        points: dict[tuple[str, str], list[Labelled]] = {}
        for result, judging in judgings(results):
            points.setdefault((result.task.rubric_name, judging.judge), []).extend(labelled_points(result, judging))
        self._agreements = {key: by_criterion(*key, own) for key, own in points.items()}
        self._people = {id(result): people_scales(result) for result in results}

    def on(self, scale: Scale) -> LabelEvidence:
        if scale.judging is None:
            return LabelEvidence()
        found = self._agreements[scale.result.task.rubric_name, scale.judging.judge]
        own = tuple(each for topic, each in found.items() if not scale.topics or topic in scale.topics)
        return LabelEvidence(own, correct(scale, self._people[id(scale.result)].get(scale.name, ())))
