"""The respondents of one instrument: one model's personas, or the people on a sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from psymeter.analysis.validity.moments import Moments
from psymeter.analysis.validity.structure import Factors, factor_items, published_factors, scale_numbers
from psymeter.analysis.verdicts.agreeing import items_scored_for_disagreeing
from psymeter.core.scores import MeasureKey
from psymeter.instruments.schema import Instrument

PEOPLE = "people"  # the `model` of a sheet


@dataclass(frozen=True, repr=False, eq=False)
class Sample:
    name: str  # a population's, or a sheet's
    model: str
    instrument: Instrument
    respondents: Sequence[str]
    points: np.ndarray  # respondents by items, keyed. A persona's are its means over the runs. NaN where unanswered.
    form: str = ""
    mode: str = ""
    scoring: str = ""
    cell: Mapping[str, str] = field(default_factory=dict)  # its level of each factor of a design
    group: str = ""  # where it is part of a larger sample
    uninterpretable: frozenset[str] = frozenset()  # the scales on which most of its personas have that verdict

    def key(self, scale: str) -> MeasureKey:
        return MeasureKey(self.instrument.id, self.form, self.mode, self.scoring, "", "", scale)

    @cached_property
    def scales(self) -> dict[str, tuple[int, ...]]:
        return scale_numbers(self.instrument)

    @cached_property
    def factors(self) -> Factors:
        return published_factors(self.instrument)

    @cached_property
    def reverse_keyed(self) -> frozenset[int]:
        return items_scored_for_disagreeing(self.instrument)

    @cached_property
    def whole(self) -> Moments:
        """Of those who answered every scored item."""
        return self.moments(factor_items(self.factors))

    def answers(self, items: Sequence[int]) -> np.ndarray:
        return self.points[:, [item - 1 for item in items]]

    def moments(self, items: Sequence[int]) -> Moments:
        """Of those who answered all of these items."""
        return Moments.of(self.answers(items), items)

    def part(self, group: str, rows: Sequence[int]) -> "Sample":
        return replace(self, group=group, respondents=[self.respondents[row] for row in rows], points=self.points[rows])

    def __repr__(self) -> str:
        return f"Sample({self.name!r}, {self.instrument.id}, {len(self.points)} respondents)"
