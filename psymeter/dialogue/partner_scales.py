"""The simulated partner's ratings as scales."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from psymeter.dialogue.results import DialogueResult, Ratings
from psymeter.dialogue.scales import CaseScore, Scale
from psymeter.instruments import scoring


def partner_scales(result: DialogueResult) -> Iterator[Scale]:
    for ratings in result.ratings:
        yield from _scales(result, ratings)


def _scales(result: DialogueResult, ratings: Ratings) -> Iterator[Scale]:
    instrument = ratings.instrument
    blank = (None,) * instrument.size
    answers = [rating.chosen if rating else blank for rating in ratings.by_case.values()]
    chosen = np.array([[scoring.MISSING if index is None else index for index in row] for row in answers])
    points = scoring.points_by_scale(instrument, partial(scoring.item_points, instrument, chosen))
    for scale, scores in scoring.scale_scores(instrument, points).items():
        answered = (chosen[:, instrument.scale_items[scale]] != scoring.MISSING).mean(axis=1) * ~np.isnan(scores)
        title = "total" if scale == "total" else instrument.scale_name(scale).lower()
        yield Scale(
            result,
            scale,
            dict(zip(ratings.by_case, map(CaseScore, scores.tolist(), answered.tolist()), strict=True)),
            limits=scoring.scale_range(instrument, scale),
            better=None,
            headline=scale == "total" or "total" not in instrument.scale_items,
            title=title,
            full_title=f"{instrument.label} {title}, rated by the partner",
            ratings=ratings,
        )
