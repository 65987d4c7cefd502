"""Which subject of a study to choose."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from psymeter.analysis.questionnaires.points import Scoring
from psymeter.analysis.ranking.records import Ranking
from psymeter.analysis.ranking.standings import rank_scores
from psymeter.study.choosing import by_subject, candidates, known_subject, several
from psymeter.study.results import Results, load_study


def rank(
    folder: str | Path,
    *,
    measures: str | Sequence[str] = (),
    baseline: str | None = None,
    scoring: Scoring = "likeliest",
) -> Ranking:
    """The subjects, best first, with those that may be best and each one's difference from the baseline.

    `measures` are written `instrument:scale`, with `=lower` where less is better. By default they are the study's
    primary measures, or else its headline scores that have a better end. Several are averaged as shares of their range.
    """
    return rank_study(load_study(folder), measures=several(measures), baseline=baseline, scoring=scoring)


def rank_study(
    results: Results, *, measures: Sequence[str] = (), baseline: str | None = None, scoring: Scoring = "likeliest"
) -> Ranking:
    scores = candidates(results, scoring)
    baseline = baseline and known_subject(baseline, by_subject(scores))
    scored = {score.key.name for score in scores}
    ranking = rank_scores(scores, measures or [name for name in results.primary if name in scored], baseline)
    return replace(ranking)
