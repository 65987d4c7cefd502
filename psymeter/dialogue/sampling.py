"""Drawing a sample of a benchmark's cases."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from psymeter.core.hashing import shuffled
from psymeter.dialogue.cases import Case


def draw(cases: Sequence[Case], limit: int | None, seed: int) -> list[Case]:
    """A stratified sample. With the same seed, a larger one begins with the smaller one."""
    if limit is None or limit >= len(cases):
        return list(cases)
    order = shuffled(cases, ["cases", seed])
    levels = [_Strata(names) for names in zip_longest(*(case.strata for case in order), fillvalue="")]
    lacking = Counter(ability for case in cases for ability in sorted(case.abilities))
    is_left = np.ones(len(order), dtype=bool)
    sample: list[Case] = []
    while len(sample) < limit:
        eligible = np.flatnonzero(is_left)
        if lacking:  # a total means something else when an ability is missing, so the rarest missing one comes first
            rarest = min(lacking, key=lacking.__getitem__)
            eligible = eligible[[rarest in order[position].abilities for position in eligible]]
        for level in levels:
            eligible = level.least_drawn(eligible)
        chosen = int(eligible[0])
        is_left[chosen] = False
        for level in levels:
            level.count(chosen)
        for ability in order[chosen].abilities:
            del lacking[ability]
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
