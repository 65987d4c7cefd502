"""SAGE's own part of a report: how dialogues ended, the emotion curves, and the emotion against ratings."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from psymeter.benchmarks.sage.curves import draw_curves
from psymeter.benchmarks.sage.emotion import START
from psymeter.benchmarks.sage.frames import ALL_SUBJECTS, PUBLISHED_R, emotion_curves, rating_names, sage_validation
from psymeter.core.blocks import Block, Cell, Collapsible, Figure, Paragraph, Supplement, Table
from psymeter.core.scores import Verdict
from psymeter.core.tables import INTERVAL, Record, table
from psymeter.core.text import count
from psymeter.core.wording import NONE, coefficient, is_missing
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.grids import GRID_COLUMNS, subject_grids
from psymeter.dialogue.view import BenchmarkView, gravest

MOST_PANELS = 12  # with more subjects, a grid has their mean curves


def sage_blocks(view: BenchmarkView) -> list[Block]:
    return [*_outcomes(view), Supplement([*_curves(view), *_validation(view)])]


def _outcomes(view: BenchmarkView) -> list[Block]:
    successes, failures = ([own for own in view.on(name).values() if own.runs] for name in ("successes", "failures"))
    if not successes:
        return []
    dialogues = count(sum(score.runs for score in successes), "dialogue")
    won, lost = (sum(round(score.estimate.value) for score in own) for own in (successes, failures))
    return [
        Paragraph(f"Emotion starts at {START:g}. Of {dialogues}, {won:,} ended in success and {lost:,} in failure.")
    ]


def _curves(view: BenchmarkView) -> list[Block]:
    curves = emotion_curves(view.results)
    if curves.empty:
        return []
    caption, kept = f"{view.title}: emotion curves", "A dialogue that has ended keeps its last value."
    verdicts = {subject: score.verdict for subject, score in view.on(OVERALL).items()}
    if len(view.names) <= MOST_PANELS:
        text = f"{caption}. Thin lines are dialogues, and the thick one is their mean, ending in its verdict. {kept}"
        alt = "The simulated person's emotion after each reply, in a panel for each subject."
        return [Figure(caption, text, alt, partial(draw_curves, curves, view.labels, verdicts))]
    means = curves.groupby(["subject", "turn"])["emotion"].mean().to_dict()
    last = int(curves["turn"].max())
    turns = list(range(last, -1, -(last // GRID_COLUMNS + 1)))[::-1]
    return subject_grids(
        view,
        caption,
        f"Mean emotion (0–100). {kept}",
        [("Replies appraised", str(turn)) for turn in turns],
        lambda subject, column: (means.get((subject, turns[column])), verdicts[subject]),
    )


def _validation(view: BenchmarkView) -> list[Block]:
    rows = list(sage_validation(view.results).itertuples())
    if not rows:
        text = (
            f"The paper found that final emotion correlates with a relationship rating at r = {PUBLISHED_R}. This "
            "study has no ratings to set beside that: run SAGE with --rate relationship, or with --judge for the "
            "empathy of single replies."
        )
        return [Paragraph(text)]
    caption = f"{view.title}: final emotion against ratings of the same dialogues"
    if view.is_few:
        return [_correlations(view, caption, rows)]
    own = [row for row in rows if row.subject != ALL_SUBJECTS]
    pooled = {(row.measure, row.rater) for row in rows if row.subject == ALL_SUBJECTS}
    shown = [row for row in rows if row.subject == ALL_SUBJECTS or (row.measure, row.rater) not in pooled]
    each = Collapsible(
        "Each subject's correlations", [_correlations(view, f"{caption}, by subject", own)], in_pdf=False
    )
    return [_correlations(view, caption, shown), each]


def _verdict(view: BenchmarkView, correlation: Any) -> Verdict:
    """The gravest of the scores behind it."""
    rated = [
        score
        for score in (*view.scores, *view.partner_scores)
        if score.runs
        and rating_names(score.scale) == (correlation.measure, correlation.rater)
        and correlation.subject in (ALL_SUBJECTS, score.subject)
    ]
    emotions = view.on(OVERALL)
    return gravest([*rated, *(emotions[score.subject] for score in rated)])


def _correlations(view: BenchmarkView, caption: str, rows: Sequence[Any]) -> Table:
    records: list[Record] = []
    for row in rows:
        has_interval = not is_missing(row.ci_low)
        records.append(
            {
                "Rating": row.measure,
                "By": row.rater,
                **view.subject_column(row.subject),
                "Dialogues": f"{row.n:,}",
                "r": NONE if is_missing(row.r) else Cell(coefficient(row.r), _verdict(view, row)),
                INTERVAL: f"[{coefficient(row.ci_low)}, {coefficient(row.ci_high)}]" if has_interval else NONE,
                "The paper's r": "" if is_missing(row.published) else f"{row.published:g}",
                "Why not": row.note,
            }
        )
    note = (
        "Pearson's r across dialogues, marked with the gravest verdict of the scores behind it. One model "
        "produces both the emotion and the partner's rating, so their correlation shows consistency, not validity. "
        f"The paper's {PUBLISHED_R} is for a short Barrett-Lennard inventory."
    )
    if any(row.subject == ALL_SUBJECTS for row in rows):
        note += " An interval for all subjects counts each persona once."
    return table(caption, f"{caption}.", records, note)
