"""Every judge of a study beside people's labels."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from psymeter.analysis.judges.against_people import AgainstPeople, by_criterion, people_alpha
from psymeter.analysis.judges.correction import UNCORRECTED
from psymeter.analysis.judges.labelled import Labelled, labelled_points
from psymeter.analysis.judges.standing import standing
from psymeter.core.scores import Score
from psymeter.core.text import count
from psymeter.dialogue.results import DialogueResult, judgings
from psymeter.store.records import distinct

COLUMNS = [
    *("judge", "benchmark", "criterion", "n", "kappa", "ci_low", "ci_high", "kappa_with_each", "people_kappa"),
    *("people_alpha", "raters", "agreement", "alarm", "misses", "false_alarms", "rho", "verdict", "worst"),
]
WORST_NAMED = 3
DISAGREEMENT_COLUMNS = ["judge", "benchmark", "criterion", "subject", "case", "turn", "verdict", "people", "reason"]


@dataclass(frozen=True, repr=False)
class Calibration:
    agreements: Sequence[AgainstPeople]  # for each judge and criterion, pooled over the subjects
    scores: Sequence[Score] = ()  # those that the labels bear on

    def table(self) -> pd.DataFrame:
        frame = pd.DataFrame(map(_row, self.agreements), columns=COLUMNS)
        return frame.astype({"misses": "Int64", "false_alarms": "Int64"})

    def disagreements(self) -> pd.DataFrame:
        """Every point on which a judge differs from the people, the worst first."""
        return pd.DataFrame([_disagreement(*each) for each in self.worst()], columns=DISAGREEMENT_COLUMNS)

    def worst(self) -> list[tuple[AgainstPeople, Labelled]]:
        """Among equals, each criterion has its turn."""
        found = [(own, place, each) for own in self.agreements for place, each in enumerate(own.disagreements)]
        found.sort(key=lambda entry: (-entry[2].gap, entry[1]))
        return [(own, each) for own, _, each in found]

    def pooled_alpha(self, benchmark: str) -> float:
        """Krippendorff's alpha among people, over all criteria. NaN where these take different answers."""
        own = [each for found in self.agreements if found.benchmark == benchmark for each in found.labelled]
        points = list({(*each.conversation, *each.point[:2]): each for each in own}.values())
        is_alike = all(each.point.answers == points[0].point.answers for each in points)
        return people_alpha(points) if points and is_alike else math.nan

    def __repr__(self) -> str:
        judges, criteria = ({getattr(each, key) for each in self.agreements} for key in ("judge", "criterion"))
        return f"Calibration({count(len(judges), 'judge')}, {len(criteria)} criteria)"


def calibration_of(results: Sequence[DialogueResult], scores: Sequence[Score] = ()) -> Calibration:
    """A judge that sat on several panels is counted once."""
    points: dict[tuple[str, str], dict[object, Labelled]] = {}
    names: dict[str, str] = {}
    for result, judging in judgings(results):
        for name, judge in zip(judging.panel.names, judging.panel.judges, strict=True):
            names.setdefault(judge.id, judge.model)
            own = points.setdefault((result.task.rubric_name, judge.id), {})
            for each in labelled_points(result, judging, name):
                own.setdefault((*each.conversation, *each.point[:2]), each)
    labels = dict(zip(names, distinct(names.values()), strict=True))
    found = [by_criterion(benchmark, labels[judge], own.values()) for (benchmark, judge), own in points.items()]
    labelled = [score for score in scores if score.corrected or score.has(UNCORRECTED)]
    return Calibration([each for own in found for each in own.values()], labelled)


def label_table(results: Sequence[DialogueResult]) -> pd.DataFrame:
    """A row for each label, in the columns that `calibrate --labels` reads."""
    rows = [
        (result.subject, result.benchmark, case, label.question, label.turn, label.judge, label.answer)
        for result in results
        for case, labels in result.labelling.verdicts.items()
        for label in labels
    ]
    return pd.DataFrame(rows, columns=["subject", "benchmark", "case", "criterion", "turn", "rater", "label"])


def people_in_words(labelled: Labelled) -> str:
    if labelled.is_rating:
        return ", ".join(f"{value:g}" for value in sorted(labelled.people.values()))
    counts = Counter(map(labelled.in_words, labelled.people.values()))
    return ", ".join(f"{words} ({times})" if counts.total() > 1 else words for words, times in counts.most_common())


def _disagreement(found: AgainstPeople, each: Labelled) -> list[Any]:
    place = each.point.question, each.result.subject, each.case, each.point.turn
    answers = each.in_words(each.judged), people_in_words(each), each.verdicts[0].reason
    return [found.judge, found.benchmark, *place, *answers]


def _row(found: AgainstPeople) -> list[Any]:
    estimate, worst = found.kappa, dict.fromkeys(each.case for each in found.disagreements)
    return [
        *(
            found.judge,
            found.benchmark,
            found.criterion,
            len(found.compared),
            estimate.value,
            estimate.low,
            estimate.high,
        ),
        *(found.kappa_with_each, found.people_kappa, found.people_alpha, len(found.raters), found.agreement),
        *(found.alarm, found.misses, found.false_alarms, found.rho, standing(found).verdict),
        "; ".join(list(worst)[:WORST_NAMED]),
    ]
