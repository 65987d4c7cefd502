"""A score's place among people. Norms describe a named sample: this is neither a diagnosis nor a test."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from psymeter.analysis.columns import GROUPS, UNPLACED
from psymeter.instruments.ability.schema import AbilityTest
from psymeter.instruments.schema import Instrument, Norm, ScaleDefinition
from psymeter.instruments.wording.fingerprint import may_differ_from_published


class Placement(NamedTuple):
    z: float
    percentile: float  # 0 to 100


def place(score: float, norm: Norm) -> Placement:
    """The percentile is the sample's own where the norm has them, else the normal curve's. NaN where it cannot say."""
    z = (score - norm.mean) / norm.sd if norm.sd else math.nan
    if norm.percentiles is None or math.isnan(score):
        return Placement(z, 100 * float(ndtr(z)))
    # Many people share a score, so a score that spans several percentiles takes the middle one.
    tied = np.flatnonzero(np.isclose(norm.percentiles, score))
    return Placement(z, float(tied.mean() if len(tied) else np.interp(score, norm.percentiles, range(101))))


def band_of(score: float, scale: ScaleDefinition) -> str:
    """Bands are published for whole scores, so a mean that falls between two goes by the nearest whole score."""
    for value in (score, np.floor(score + 0.5)):
        for band in scale.bands:
            if band.low <= value <= band.high:
                return band.label
    return ""


def headline_norms(instrument: Instrument | AbilityTest, scale: str) -> list[Norm]:
    """The groups of the first sample that the instrument lists for this scale."""
    norms = [norm for norm in instrument.norms if norm.scale == scale]
    return [norm for norm in norms if norm.sample == norms[0].sample]


def placement_columns(instrument: Instrument | AbilityTest, scale: str, score: float) -> dict[str, float | str | bool]:
    columns = UNPLACED | {"band": band_of(score, instrument.scales.get(scale, ScaleDefinition()))}
    for norm in headline_norms(instrument, scale):
        columns["norm_sample"] = norm.sample
        if norm.group in GROUPS:
            columns[f"z_{norm.group}"], columns[f"percentile_{norm.group}"] = place(score, norm)
    is_placed = bool(columns["norm_sample"] or columns["band"])
    is_indicative = is_placed and isinstance(instrument, Instrument) and may_differ_from_published(instrument)
    return columns | {"indicative": is_indicative}
