"""Where a weighing judge's odds of Yes are cut into verdicts.

A small model's odds often rank replies well while lying far from one half, so that even odds, or fifths for a rating,
cut them in the wrong places. Replies whose right verdict is known show where to cut. All of this happens offline.
"""

import math
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple, Self

import numpy as np

YES_NO_LEVELS, RATING_LEVELS = (0, 1), (1, 2, 3, 4, 5)
ANY_LANGUAGE = ""
FEWEST_EXAMPLES = 8

_CERTAIN = 1e-9  # keeps the log odds finite


class Odds(NamedTuple):
    """Whose odds, and on what."""

    judge: str  # the id of its ModelSpec
    topic: str
    language: str = ANY_LANGUAGE


class Example(NamedTuple):
    """A judge's probability of Yes on a reply whose right verdict is known, from a control or from people."""

    odds: Odds
    probability: float
    label: int  # 0 for No and 1 for Yes, or a rating
    is_rating: bool


@dataclass(frozen=True)
class CutPoints:
    cuts: Mapping[Odds, tuple[float, ...]] = field(default_factory=dict)  # log odds, between neighbouring verdicts

    @classmethod
    def fit(cls, examples: Iterable[Example]) -> Self:
        """Odds that have too few examples, or that do not rise with the labels, get no cut-points."""
        grouped: dict[Odds, list[Example]] = {}
        for example in examples:
            grouped.setdefault(example.odds, []).append(example)
        return cls({odds: cuts for odds, own in grouped.items() if (cuts := _fit(own))})

    def __or__(self, other: "CutPoints") -> "CutPoints":
        return CutPoints({**self.cuts, **other.cuts})

    def of(self, odds: Odds) -> tuple[float, ...]:
        """Those for any language come first: only people's labels set them."""
        return self.cuts.get(odds._replace(language=ANY_LANGUAGE)) or self.cuts.get(odds, ())

    def standardised(self, odds: Odds, probability: float) -> float:
        """The probability, moved so that this judge's cut-points fall on one half, or on the fifths."""
        own, given = self.of(odds), log_odds(probability)
        if not own:
            return probability
        usual = [log_odds(step / (len(own) + 1)) for step in range(1, len(own) + 1)]
        if 0 < bisect(own, given) < len(own):
            return probability_of(float(np.interp(given, own, usual)))
        nearest = 0 if given < own[0] else -1
        return probability_of(given - own[nearest] + usual[nearest])


def log_odds(probability: float) -> float:
    held = min(max(probability, _CERTAIN), 1 - _CERTAIN)
    return math.log(held / (1 - held))


def probability_of(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def _fit(examples: Sequence[Example]) -> tuple[float, ...]:
    """The judge is made to give each verdict as often as the labels do. Levels that no label has are spaced evenly."""
    labels = sorted(example.label for example in examples)
    given = [log_odds(example.probability) for example in examples]
    seen = sorted(set(labels))
    if len(examples) < FEWEST_EXAMPLES or len(seen) < 2 or np.cov(given, [each.label for each in examples])[0, 1] <= 0:
        return ()
    shares = {
        level: [value for value, label in zip(sorted(given), labels, strict=True) if label == level] for level in seen
    }
    middles = [median(shares[level]) for level in seen]
    if middles[0] == middles[-1]:
        return ()
    step = (middles[-1] - middles[0]) / (seen[-1] - seen[0])

    def cut(below: int, above: int) -> float:
        if below in shares and above in shares:
            return fmean([shares[below][-1], shares[above][0]])
        between = below + 0.5
        inside = min(max(between, seen[0]), seen[-1])
        return float(np.interp(inside, seen, middles)) + step * (between - inside)

    levels = RATING_LEVELS if examples[0].is_rating else YES_NO_LEVELS
    return tuple(sorted(cut(below, above) for below, above in pairwise(levels)))
