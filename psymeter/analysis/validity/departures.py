"""The ways in which a reliable scale's items can be built differently.

Each must be both large and beyond chance. Chance is what seeded normal samples of the same size give.
benchmarks/validity_answers.py measures the rules.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from psymeter.analysis.validity.invariance import invariance
from psymeter.analysis.validity.moments import Moments, name_items
from psymeter.analysis.validity.one_factor import congruence, factor_loadings, misfit, resampled_loadings
from psymeter.analysis.validity.people import People
from psymeter.analysis.validity.sample import Sample
from psymeter.core.scores import CAUTION, Finding
from psymeter.core.wording import coefficient

FEWEST = 20  # respondents
STANDARD_ERRORS = 3.0
CHANCE = 0.995  # the share of chance results that a departure must pass
LEAST_CONGRUENCE = 0.90
METRIC_P = 0.0001  # answers are far from normal, which flatters the test
AGAINST_KEY = -0.20
MISFIT_GAP = 0.05
MOST_MISFIT = 0.10
CONSTANT_SHARE = 0.1
MISPLACED_BY = 0.20


def item_departures(
    scale: Moments, people: People | None, *, is_factor: bool, reverse_keyed: frozenset[int]
) -> Iterator[Finding]:
    """How the items of one scale hang together. `is_factor` is false for a total of several subscales."""
    theirs = people.moments.only(scale.items) if people else None
    constant = [item for item in scale.constant if theirs is None or item not in theirs.constant]
    if len(constant) >= CONSTANT_SHARE * len(scale.items):
        yield Finding("constant_items", CAUTION, f"All give the same answer to {name_items(constant)}.")
        return
    if len(scale.items) < 3:
        return
    loadings = factor_loadings(scale.correlations).clip(-1, 1)
    if against := _against_key(scale, loadings, theirs):
        verb = "runs" if len(against) == 1 else "run"
        text = f"{name_items(against).capitalize()} {verb} against the key."
        if len(against) > 1 and reverse_keyed.issuperset(against):
            text += " All are reverse-keyed, so a readiness to agree may be passing for the trait."
        yield Finding("against_key", CAUTION, text)
    if people and theirs:
        yield from _unlike_people(scale, loadings, theirs, same_items=people.same_items, is_factor=is_factor)
    elif is_factor:
        yield from _unlike_one_factor(scale, loadings)


def misplaced_items(sample: Sample, factor: str) -> Iterator[Finding]:
    """Items that go clearly more with another subscale than with the rest of their own."""
    whole, own = sample.whole, sample.factors[factor]
    if whole.n < FEWEST or len(own) < 2:
        return

    def with_sum(item: int, items: Sequence[int]) -> float:
        at, others = whole.items.index(item), whole.positions([other for other in items if other != item])
        spread = math.sqrt(max(whole.covariances[at, at] * whole.covariances[np.ix_(others, others)].sum(), 0))
        return float(whole.covariances[at, others].sum() / spread) if spread else 0

    margin, astray = max(MISPLACED_BY, 2 / math.sqrt(whole.n)), []
    for item in own:
        elsewhere = [with_sum(item, items) for items in sample.factors.values() if item not in items]
        if elsewhere and max(elsewhere) - max(with_sum(item, own), 0) > margin:
            astray.append(item)
    if astray:
        text = f"{name_items(astray).capitalize()} {'goes' if len(astray) == 1 else 'go'} more with another scale."
        yield Finding("misplaced_items", CAUTION, text)


def _against_key(scale: Moments, loadings: np.ndarray, people: Moments | None) -> list[int]:
    expected = factor_loadings(people.correlations).clip(max=0) if people else 0
    # Taken with the other items' loadings as weights, an item's correlation has the usual standard error.
    rest = (1 - np.eye(len(loadings))) * loadings
    spread = np.sqrt(np.einsum("ij,jk,ik->i", rest, scale.correlations, rest)).clip(1e-9)
    with_rest = (rest * scale.correlations).sum(axis=1) / spread
    against = with_rest - expected < min(AGAINST_KEY, -STANDARD_ERRORS / math.sqrt(scale.n))
    return np.array(scale.items)[against].tolist()


def _unlike_people(
    scale: Moments, loadings: np.ndarray, people: Moments, *, same_items: bool, is_factor: bool
) -> Iterator[Finding]:
    theirs = factor_loadings(people.correlations).clip(-1, 1)
    # Both samples are noisy, which is as if one were exact and the other smaller.
    size = max(round(1 / (1 / scale.n + 1 / people.n)), 3)
    correlations, drawn = resampled_loadings(people.draws(size), theirs)
    alike = float(congruence(loadings, theirs))
    if same_items and alike < min(LEAST_CONGRUENCE, np.quantile(congruence(drawn, theirs), 1 - CHANCE)):
        text = f"Its items load otherwise than in people (congruence {coefficient(alike)})."
        yield Finding("other_loadings", CAUTION, text)
    elif same_items and is_factor and _fails_metric_invariance(scale, people):
        yield Finding("other_loadings", CAUTION, "Some items weigh more or less than in people (no metric invariance).")
    own, usual = float(misfit(scale.correlations, loadings)), float(misfit(people.correlations, theirs))
    if own > max(usual + MISFIT_GAP, MOST_MISFIT, np.quantile(misfit(correlations, drawn), CHANCE) + MISFIT_GAP / 5):
        figures = f"residual r {coefficient(own)}, against {coefficient(usual)} in people"
        yield Finding("splits", CAUTION, f"Its items split into groups ({figures}).")


def _fails_metric_invariance(scale: Moments, people: Moments) -> bool:
    """Loadings that are all positive are nearly always congruent, so congruence alone misses much."""
    metric = invariance({"people": people, "sample": scale}, {"scale": scale.items}, up_to="metric")[-1]
    return metric.holds is False and metric.p < METRIC_P


def _unlike_one_factor(scale: Moments, loadings: np.ndarray) -> Iterator[Finding]:
    implied = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    drawn = Moments(scale.n, scale.items, scale.means, implied).draws(scale.n)
    own = float(misfit(scale.correlations, loadings))
    if own > max(MOST_MISFIT, np.quantile(misfit(*resampled_loadings(drawn, loadings)), CHANCE) + MISFIT_GAP):
        yield Finding("splits", CAUTION, f"Its items split into groups (residual r {coefficient(own)}).")
