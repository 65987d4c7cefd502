"""The `scores` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from psymeter.cli import layout
from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import Format, FormatOption, print_data
from psymeter.cli.printing.populations import print_populations
from psymeter.cli.printing.score_lines import print_by_measure, print_by_subject

MANY_SCORES = 60  # beyond this, the table has only the headline scores


class Scoring(StrEnum):
    LIKELIEST = "likeliest"
    WEIGHTED = "weighted"


ScoringOption = Annotated[
    Scoring,
    typer.Option(case_sensitive=False, help="Where options were weighed: the likeliest option, or expected points."),
]
StudyArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]


@command(Purpose.READ)
def scores(
    folder: StudyArgument,
    subject: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this subject. May be repeated.")
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            "--measure", metavar="MEASURE", help="Only this instrument, or instrument:scale. May be repeated."
        ),
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Every scale with its reasons, however large the study.")
    ] = False,
    output: FormatOption = Format.TABLE,
    scoring: ScoringOption = Scoring.LIKELIEST,
) -> None:
    """Print a study's scores, each with its interval, its verdict and its place among people."""
    from psymeter.analysis.populations.summary import PopulationScore
    from psymeter.study import results
    from psymeter.study.choosing import chosen_scores

    subjects, measures = subject or (), measure or ()
    if output is not Format.TABLE:
        print_data(results.scores(folder, scoring=scoring.value, subjects=subjects, measures=measures), output)
        return
    chosen = chosen_scores(results.load_study(folder), scoring.value, subjects, measures, pooled=True)
    if not chosen:
        layout.paragraph("Those subjects have no such score." if subjects else f"{folder} holds no scores yet.")
    is_large = len(chosen) > MANY_SCORES and len({score.subject for score in chosen}) > 1 and not every
    shown = [score for score in chosen if score.headline] or chosen if is_large and not measures else chosen
    print_populations([score for score in shown if isinstance(score, PopulationScore)])
    if singles := [score for score in shown if not isinstance(score, PopulationScore)]:
        (print_by_measure if is_large else print_by_subject)(singles)
    if is_large and (singles or len(shown) < len(chosen)):
        layout.paragraph(
            f"These are {len(shown):,} of {len(chosen):,} scores. For every scale, with its reasons and its place "
            "among people, add --subject NAME or --all."
        )
