"""Whether groups share the factors (configural), their loadings too (metric), and their intercepts too (scalar)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import harmonic_mean
from typing import get_args

from scipy.special import chdtrc

from psymeter.analysis.validity.confirmatory import Fit, confirm
from psymeter.analysis.validity.likelihood import Level
from psymeter.analysis.validity.moments import Moments
from psymeter.analysis.validity.structure import Factors

SIGNIFICANT = 0.05
TOLERATED_RMSEA = 0.08


@dataclass(frozen=True)
class InvarianceStep:
    """One level, with what its constraints cost against the level before."""

    level: Level
    fit: Fit
    delta_cfi: float = math.nan
    p: float = math.nan
    rmsea_d: float = math.nan
    holds: bool | None = None  # None for the first level, and where a fit is missing


def invariance(groups: Mapping[str, Moments], factors: Factors, *, up_to: Level = "scalar") -> list[InvarianceStep]:
    levels = get_args(Level)
    first, *others = levels[: levels.index(up_to) + 1]
    steps = [InvarianceStep(first, confirm(groups, factors, first))]
    for level in others:
        before = steps[-1]
        # Constraints can hide what was wrong with a freer model, so they are not tried on one that failed.
        fit = before.fit if before.fit.why_not else confirm(groups, factors, level)
        steps.append(InvarianceStep(level, fit) if fit.why_not else _compared(level, fit, before, groups))
    return steps


def _compared(level: Level, fit: Fit, before: InvarianceStep, groups: Mapping[str, Moments]) -> InvarianceStep:
    chisq, df = max(fit.chisq - before.fit.chisq, 0), fit.df - before.fit.df
    # The RMSEA of the difference. With the groups' plain mean size, as with the change in CFI, 2,000 people would
    # drown whatever 200 personas do.
    rmsea_d = math.sqrt(max(chisq - df, 0) / (df * harmonic_mean([group.n for group in groups.values()])))
    p = float(chdtrc(df, chisq))
    holds = before.holds is not False and (p >= SIGNIFICANT or rmsea_d <= TOLERATED_RMSEA)
    return InvarianceStep(level, fit, fit.cfi - before.fit.cfi, p, rmsea_d, holds)
