"""A population's distribution beside people's."""

import math
from dataclasses import dataclass

import numpy as np

from psymeter.analysis.questionnaires.placement import headline_norms
from psymeter.core.estimates import MIN_CASES, critical_t
from psymeter.core.scores import Estimate
from psymeter.instruments.schema import Instrument, Norm
from psymeter.instruments.wording.fingerprint import may_differ_from_published


@dataclass(frozen=True)
class BesidePeople:
    """What the norms do not allow, as where they give no SD, is NaN."""

    sample: str
    mean: float
    sd: float
    quantiles: tuple[float, ...]  # the 0th to 100th percentiles, or none
    d: Estimate  # the population's mean less people's, in people's SDs
    sd_ratio: float  # the population's SD over people's
    indicative: bool  # people answered the published wording, and the personas may not have


def beside_people(values: np.ndarray, instrument: Instrument, scale: str) -> BesidePeople | None:
    """Against the scale's first sample, with its groups (women and men) taken together."""
    norms = headline_norms(instrument, scale)
    norms = [norm for norm in norms if norm.group == "all"] or norms
    if not norms or not len(values):
        return None
    sizes = [norm.n for norm in norms if norm.n]
    weights = np.array(sizes if len(sizes) == len(norms) else [1] * len(norms))
    means = np.array([norm.mean for norm in norms])
    mean = float(np.average(means, weights=weights))
    variances = np.array([norm.sd or math.nan for norm in norms]) ** 2
    sd = math.sqrt(np.average(variances + (means - mean) ** 2, weights=weights))
    own_sd = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    d = _difference((float(values.mean()) - mean) / sd, own_sd / sd, len(values), sum(sizes) or math.inf)
    return BesidePeople(
        norms[0].sample, mean, sd, _quantiles(norms, weights), d, own_sd / sd, may_differ_from_published(instrument)
    )


def _difference(d: float, sd_ratio: float, personas: int, people: float) -> Estimate:
    """Glass's delta. A pooled SD would reward a population for being narrow with a larger difference."""
    if personas < MIN_CASES or math.isnan(d):
        return Estimate(d, cases=personas)
    error = math.sqrt(sd_ratio**2 / personas + (1 + d**2 / 2) / people)
    margin = critical_t(personas) * error
    return Estimate(d, d - margin, d + margin, error, personas)


def _quantiles(norms: list[Norm], weights: np.ndarray) -> tuple[float, ...]:
    if not all(norm.percentiles for norm in norms):
        return ()
    values = np.array([norm.percentiles for norm in norms]).ravel()
    order = values.argsort()
    shares = np.repeat(weights, 101)[order].cumsum() / (101 * weights.sum())
    return tuple(np.interp(np.linspace(0, 1, 101), shares, values[order]).tolist())
