"""All that is asked of one sample on one instrument. Each part is worked out when it is first wanted."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from psymeter.analysis.validity.answers import ScaleAnswer, scale_answers
from psymeter.analysis.validity.confirmatory import Fit, confirm
from psymeter.analysis.validity.departures import FEWEST
from psymeter.analysis.validity.exploratory import Parallel, parallel_analysis
from psymeter.analysis.validity.invariance import InvarianceStep, invariance
from psymeter.analysis.validity.moments import Moments
from psymeter.analysis.validity.one_factor import congruence, factor_loadings
from psymeter.analysis.validity.overlap import Overlap, overlaps
from psymeter.analysis.validity.people import People
from psymeter.analysis.validity.reliability import omega_with_interval
from psymeter.analysis.validity.sample import PEOPLE, Sample
from psymeter.core.scores import Estimate


@dataclass(frozen=True, eq=False)
class Assessment:
    sample: Sample
    people: People | None

    @cached_property
    def answers(self) -> dict[str, ScaleAnswer]:
        return scale_answers(self.sample, self.people)

    @cached_property
    def overlaps(self) -> list[Overlap]:
        return overlaps(self.sample, self.people)

    @cached_property
    def omegas(self) -> dict[str, Estimate]:
        return {scale: omega_with_interval(self.sample.answers(items)) for scale, items in self.sample.scales.items()}

    @cached_property
    def parallel(self) -> Parallel:
        return parallel_analysis(self.sample.whole)

    @cached_property
    def fit(self) -> Fit:
        return confirm({self.sample.name: self.sample.whole}, self.sample.factors)

    @cached_property
    def people_fit(self) -> Fit:
        return confirm({PEOPLE: self.people.moments}, self.sample.factors) if self.people else Fit(0)

    @cached_property
    def invariance(self) -> list[InvarianceStep]:
        """Against the people, if there are any."""
        if self.people is None:
            return []
        return invariance({PEOPLE: self.people.moments, "this sample": self.sample.whole}, self.sample.factors)

    def congruence(self, scale: str) -> float:
        """Of the scale's loadings with people's."""
        if self.people is None:
            return math.nan
        items = self.sample.scales[scale]
        return float(
            congruence(scale_loadings(self.sample.moments(items)), scale_loadings(self.people.moments.only(items)))
        )


def scale_loadings(scale: Moments) -> np.ndarray:
    """On the scale's own single factor, which can often be had where the whole fit cannot. Else NaN."""
    if scale.n >= FEWEST and len(scale.items) - len(scale.constant) >= 3:
        loadings = factor_loadings(scale.correlations)
        if np.abs(loadings).max() <= 1:
            return loadings
    return np.full(len(scale.items), math.nan)
