"""The `show` command."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from psymeter.cli import layout
from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import Format, FormatOption, print_data, say
from psymeter.cli.scores import Scoring, ScoringOption, StudyArgument
from psymeter.core.scores import OK, reasons_of
from psymeter.core.text import count
from psymeter.core.wording import excerpt

if TYPE_CHECKING:
    from psymeter.analysis.tracing.records import Trace, TracedLine

LONGEST_TEXT = 4000  # characters; csv and json hold the whole


@command(Purpose.READ)
def show(
    folder: StudyArgument,
    subject: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this subject.")] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="MEASURE", help="An instrument, or instrument:scale. [default: headlines]"),
    ] = None,
    worst: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How many cases or items. [default: 3, or all items of one subject]"),
    ] = None,
    output: FormatOption = Format.TABLE,
    scoring: ScoringOption = Scoring.LIKELIEST,
) -> None:
    """Go from a score to its worst cases or its items, with the raw replies and the judges' reasons."""
    from psymeter.study.show import show as show_study

    shown = show_study(folder, subjects=subject or (), measures=measure or (), worst=worst, scoring=scoring.value)
    if output is not Format.TABLE:
        print_data(shown.table, output)
        return
    for trace in shown.traces:
        _print_trace(trace)


def _print_trace(trace: "Trace") -> None:
    score = trace.score
    value = layout.number(score.estimate.value) or "no score"
    mode = f", {score.key.mode} mode" if score.key.mode in ("conversation", "battery") else ""
    layout.heading(f"{score.subject}: {score.label} ({score.key.name}{mode}), {value}, {score.verdict}")
    if doubts := [finding for finding in score.findings if finding.verdict != OK]:
        layout.paragraph(reasons_of(doubts))
    if len(trace.exhibits) < trace.total:
        which = "that show most of it" if trace.noun == "case" and not score.better else "worst"
        layout.paragraph(f"Of {count(trace.total, trace.noun)}, the {len(trace.exhibits)} {which}.")
    _print_lines(trace.setting)
    for exhibit in trace.exhibits:
        unit = " points" if trace.noun == "item" else ""
        value = "no score" if math.isnan(exhibit.value) else f"{exhibit.value:.4g}{unit}"
        say()
        remark = f" ({exhibit.remark})" if exhibit.remark else ""
        layout.paragraph(f"{trace.noun.capitalize()} {exhibit.name}: {value}{remark}")
        _print_lines(exhibit.lines)
    say()


def _print_lines(lines: Iterable["TracedLine"]) -> None:
    """Only a speaker's name begins at the margin, so that no reply can pass for a judge's line."""
    for line in lines:
        layout.paragraph(f"{line.speaker}: {excerpt(line.text, LONGEST_TEXT) or '[nothing]'}", lead="  ", indent=6)
