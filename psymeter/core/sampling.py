"""Drawing a sample of a benchmark's cases or a test's items."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import zip_longest
from typing import Protocol, TypeVar

import numpy as np

from psymeter.core.hashing import shuffled


class Stratified(Protocol):
    @property
    def strata(self) -> Sequence[str]: ...


CaseT = TypeVar("CaseT", bound=Stratified)


def stratified_sample(
    cases: Sequence[CaseT], limit: int | None, seed: int, *, covers: Callable[[CaseT], Collection[str]] = lambda _: ()
) -> list[CaseT]:
    """With the same seed, a larger sample begins with the smaller one. All that the cases cover is drawn first."""
    if limit is None or limit >= len(cases):
        return list(cases)
    order = shuffled(cases, ["cases", seed])
    levels = [_Strata(names) for names in zip_longest(*(case.strata for case in order), fillvalue="")]
    lacking = Counter(topic for case in cases for topic in sorted(covers(case)))
    is_left = np.ones(len(order), dtype=bool)
    sample: list[CaseT] = []
    while len(sample) < limit:
        eligible = np.flatnonzero(is_left)
        if lacking:
            rarest = min(lacking, key=lacking.__getitem__)
            eligible = eligible[[rarest in covers(order[position]) for position in eligible]]
        for level in levels:
            eligible = level.least_drawn(eligible)
        chosen = int(eligible[0])
        is_left[chosen] = False
        for level in levels:
            level.count(chosen)
        for topic in covers(order[chosen]):
            del lacking[topic]
        sample.append(order[chosen])
    return sample


class _Strata:
    """One way of dividing the cases, with how many of each stratum have been drawn."""

    def __init__(self, names: Sequence[str]) -> None:
        codes: dict[str, int] = {}
        self._of_case = np.array([codes.setdefault(name, len(codes)) for name in names])
        self._sizes = np.bincount(self._of_case)
        self._drawn = np.zeros(len(codes))

    def least_drawn(self, positions: np.ndarray) -> np.ndarray:
        shares = (self._drawn / self._sizes)[self._of_case[positions]]
        return positions[shares == shares.min()]

    def count(self, position: int) -> None:
        self._drawn[self._of_case[position]] += 1
