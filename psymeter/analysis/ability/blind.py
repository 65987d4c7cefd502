"""What can be had on an ability test without reading its items, as a share of the perfect score."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

from psymeter.administer.ability.exam import Exam
from psymeter.instruments.ability.schema import Problem, ProblemQuestion


class Blind(NamedTuple):
    share: float
    how: str  # completes "... scores 25"


def best_blind(exam: Exam, problems: Sequence[Problem], runs: int) -> Blind:
    """The best of the replies that stay the same from item to item, under the orders that these runs showed."""
    if not exam.is_choice:
        candidates = list(_same_rating(exam, problems))
    else:
        candidates = [*_same_place(exam, problems, min(runs, exam.cycle)), *_same_option(problems)]
    return max(candidates, key=lambda blind: round(blind.share, 9))


def longest_option(problems: Sequence[Problem]) -> float:
    """Writers of tests tend to spend more words on the right answer."""

    def is_longest(question: ProblemQuestion) -> bool:
        lengths = [len(option) for option in question.options]
        return lengths[question.key] == max(lengths) and lengths.count(max(lengths)) == 1

    return fmean(all(map(is_longest, problem.questions)) for problem in problems)


def _same_rating(exam: Exam, problems: Sequence[Problem]) -> Iterator[Blind]:
    marking = exam.marking
    for rating in range(len(problems[0].questions[0].options)):
        marks = (marking.mark([marking.credit(each, rating) for each in one.questions]) for one in problems)
        yield Blind(fmean(marks), f"answering {rating} to everything")


def _same_place(exam: Exam, problems: Sequence[Problem], runs: int) -> Iterator[Blind]:
    # Where each question's key stood in each run. Most items are alike in this, so each kind is worked out once.
    kinds = Counter(tuple(_places_of_key(exam, each, runs) for each in one.questions) for one in problems)
    widest = max(len(question.options) for problem in problems for question in problem.questions)
    for places in product(range(widest), repeat=len(problems[0].questions)):
        right = sum(
            items * math.prod(held.count(place) / len(held) for held, place in zip(kind, places, strict=True))
            for kind, items in kinds.items()
        )
        yield Blind(right / len(problems), "giving the same letter every time")


def _places_of_key(exam: Exam, question: ProblemQuestion, runs: int) -> tuple[int, ...]:
    return tuple(exam.shown_order(question, run).index(question.key) for run in exam.runs_of(question, runs))


def _same_option(problems: Sequence[Problem]) -> Iterator[Blind]:
    """For items that share their options, such as True and False."""
    keys = Counter(tuple(each.options[each.key] for each in problem.questions) for problem in problems)
    (options, items), *_ = keys.most_common(1)
    if items > 1:
        yield Blind(items / len(problems), f'answering "{", ".join(options)}" to everything')
