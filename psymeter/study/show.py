"""The evidence behind a study's scores."""

from collections.abc import Sequence
from pathlib import Path

from psymeter.analysis.ability.record import AbilityScore
from psymeter.analysis.measure_names import known_measure
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.tracing.cases import trace_cases
from psymeter.analysis.tracing.items import trace_items
from psymeter.analysis.tracing.problems import trace_problems
from psymeter.analysis.tracing.records import Traces
from psymeter.core.errors import InputError
from psymeter.core.scores import MeasureKey, Score
from psymeter.core.wording import listed
from psymeter.dialogue.scales import DialogueScore
from psymeter.study.choosing import chosen_scores, several
from psymeter.study.results import load_study

WORST = 3
MOST_SUBJECTS = 40


def show(
    folder: str | Path,
    *,
    subjects: str | Sequence[str] = (),
    measures: str | Sequence[str] = (),
    worst: int | None = None,
    scoring: Scoring = "likeliest",
) -> Traces:
    """What was asked, the raw replies and the judges' reasons, for each score's `worst` cases or items.

    By default that is three, or every item of a questionnaire where there is one subject. `measures` default to
    the headlines.
    """
    if worst is not None and worst < 1:
        raise InputError(f"--worst takes a number from 1 up, and has {worst}.")
    results = load_study(folder)
    scores = chosen_scores(results, scoring, several(subjects), several(measures))
    named = {known_measure(name, results.score_records(scoring=scoring)) for name in several(measures) if ":" in name}
    scores = _leading([score for score in scores if score.kind != "derived"], named)
    labels = list(dict.fromkeys(score.subject for score in scores))
    if not labels:
        raise InputError("No such score has cases or items of its own. `psymeter scores` lists those that there are.")
    if len(labels) > MOST_SUBJECTS:
        raise InputError(f"That is {len(labels):,} subjects. Name one with --subject: {listed(labels, most=3)}.")
    traces = []
    for score in scores:
        if isinstance(score, DialogueScore):
            traces.append(trace_cases(score, worst or WORST))
        elif isinstance(score, AbilityScore):
            traces.append(trace_problems(score, worst or WORST))
        elif isinstance(score, SheetScore):
            traces.append(trace_items(score, worst or (WORST if len(labels) > 1 else None)))
    return Traces(tuple(traces))


def _leading(scores: Sequence[Score], named: set[str]) -> list[Score]:
    """The scales that were named, and the headlines of any other instrument, without showing a transcript twice."""
    groups: dict[tuple[str, MeasureKey], list[Score]] = {}
    for score in scores:
        groups.setdefault((score.subject, score.key._replace(scale="")), []).append(score)
    chosen = []
    for own in groups.values():
        headlines = [score for score in own if score.headline] or own
        if isinstance(own[0], DialogueScore):
            headlines = headlines[:1]
        chosen += [score for score in own if score.key.name in named] or headlines
    return chosen
