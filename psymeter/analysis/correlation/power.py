"""What a number of models can detect, and the ceiling that unreliable measures set."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from psymeter.analysis.correlation.coefficients import Method
from psymeter.analysis.correlation.pairs import MIN_MODELS
from psymeter.analysis.correlation.significance import ALPHA
from psymeter.core.text import count

POWER = 0.8
WANTED = 0.5
MIN_WANTED, MAX_WANTED = 0.01, 0.99
_FEWEST_CASES = 4.01  # pingouin's formula needs more than four


@dataclass(frozen=True)
class Power:
    """At 80% power, two-sided. "Adjusted" is for the hardest case: one true relation among `tests` pairs."""

    models: int
    tests: int
    detectable: float  # NaN where no correlation could be detected
    detectable_adjusted: float
    wanted: float
    models_needed: int
    models_needed_adjusted: int

    def describe(self, *, show: Callable[[float], str] = "{:.2f}".format) -> str:
        could = f"a true correlation of {show(self.detectable)} or more would be detected {POWER:.0%} of the time"
        if math.isnan(self.detectable):
            could = "no correlation, however strong, could be detected reliably"
        elif self.tests > 1:
            size = "none" if math.isnan(self.detectable_adjusted) else f"{show(self.detectable_adjusted)} or more"
            could += f" ({size} after adjusting for {self.tests:,} pairs)"
        needs = f"A correlation of {show(self.wanted)} needs about {self.models_needed:,} models"
        if self.tests > 1:
            needs += f" ({self.models_needed_adjusted:,} as the only true one among {self.tests:,} pairs)"
        return f"With {count(self.models, 'model')}, {could}. {needs}."


def power(models: int, *, tests: int = 1, wanted: float = WANTED, method: Method = "spearman", held: int = 0) -> Power:
    """`held` counts covariates, each of which costs one model."""
    levels = ALPHA, ALPHA / max(tests, 1)
    plain, adjusted = (detectable(models - held, alpha=alpha, method=method) for alpha in levels)
    needed = [models_needed(wanted, alpha=alpha, method=method) + held for alpha in levels]
    return Power(models, tests, plain, adjusted, wanted, *needed)


def detectable(models: int, *, alpha: float = ALPHA, method: Method = "spearman") -> float:
    """The smallest true correlation that this many models detect with 80% power, or NaN."""
    if models < _fewest_models(alpha) or _power(MAX_WANTED, models, alpha, method) < POWER:
        return math.nan
    return float(brentq(lambda r: _power(r, models, alpha, method) - POWER, 1e-4, MAX_WANTED))


def models_needed(r: float, *, alpha: float = ALPHA, method: Method = "spearman") -> int:
    fewest = _fewest_models(alpha)
    if _power(r, fewest, alpha, method) >= POWER:
        return fewest
    return math.ceil(brentq(lambda n: _power(r, n, alpha, method) - POWER, fewest, 1e7))


def reliability(scores: np.ndarray, errors: np.ndarray) -> float:
    """The share of the variance between models that is not error, from each score's standard error."""
    if len(scores) < MIN_MODELS or np.isnan(errors).any() or np.ptp(scores) == 0:
        return math.nan
    return max(0.0, float(1 - np.mean(errors**2) / np.var(scores, ddof=1)))


def ceiling(reliability_x: float, reliability_y: float) -> float:
    """The correlation to expect if the true scores agreed perfectly (Spearman, 1904)."""
    return math.sqrt(reliability_x * reliability_y)


def _fewest_models(alpha: float) -> int:
    """Below this, even a perfect ordering has too large a p."""
    return next(n for n in range(MIN_MODELS, 100) if 2 / math.factorial(n) < alpha)


def _power(r: float, models: float, alpha: float, method: Method) -> float:
    import pingouin

    # Bonett and Wright's variance makes a rank correlation as precise as Pearson's on fewer cases.
    cases = 3 + (models - 3) / (1 + r**2 / 2) if method == "spearman" else models
    return float(pingouin.power_corr(r=r, n=max(cases, _FEWEST_CASES), alpha=alpha))
