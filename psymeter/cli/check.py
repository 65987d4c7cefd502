"""The `check` command."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psymeter.cli import layout
from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import GATE_FAILED, DecisionFormat, DecisionFormatOption, Format, print_data, say
from psymeter.cli.scores import Scoring, ScoringOption, StudyArgument
from psymeter.core.errors import InputError

if TYPE_CHECKING:
    from psymeter.analysis.gating.records import CheckResult


def _limit_option(flag: str, says: str) -> Any:
    return typer.Option(flag, metavar="MEASURE=N", help=f"{says} May be repeated.")


@command(Purpose.DECIDE)
def check(
    folder: StudyArgument,
    subject: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The subject to check. [default: all but the baseline]")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="SUBJECT|DIR", help="What drops and rises are measured from.")
    ] = None,
    floors: Annotated[list[str] | None, _limit_option("--min", "The lowest score that passes.")] = None,
    ceilings: Annotated[list[str] | None, _limit_option("--max", "The highest score that passes.")] = None,
    drops: Annotated[list[str] | None, _limit_option("--max-drop", "In points, or as 5% of the scale.")] = None,
    rises: Annotated[list[str] | None, _limit_option("--max-rise", "In points, or as 5% of the scale.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the result as JUnit XML.")] = None,
    output: DecisionFormatOption = DecisionFormat.TABLE,
    scoring: ScoringOption = Scoring.LIKELIEST,
) -> None:
    """Hold scores to limits, and exit 1 if one is not met.

    Silence, unfinished work and a missing or uninterpretable score never pass. Flags add to the limits in the study
    file's [check] table.
    """
    from psymeter.study.check import check as check_study

    result = check_study(
        folder,
        subjects=subject or (),
        baseline=baseline,
        min=_bounds("--min", floors),
        max=_bounds("--max", ceilings),
        max_drop=_bounds("--max-drop", drops),
        max_rise=_bounds("--max-rise", rises),
        scoring=scoring.value,
    )
    if output is DecisionFormat.TABLE:
        _print_result(result)
    elif output is DecisionFormat.MD:
        say(result.to_markdown().rstrip())
    else:
        print_data(result.table, Format(output))
    if junit:
        junit.expanduser().parent.mkdir(parents=True, exist_ok=True)
        junit.expanduser().write_text(result.to_junit(), encoding="utf-8")
    if not result.passed:
        raise typer.Exit(GATE_FAILED)


def _bounds(flag: str, given: list[str] | None) -> dict[str, str]:
    bounds: dict[str, str] = {}
    for text in given or ():
        measure, _, bound = (part.strip() for part in text.rpartition("="))
        if not measure:
            raise InputError(f"'{text}' is no limit. Write a measure and a number, as in {flag} crisis:overall=5.")
        if bounds.setdefault(measure, bound) != bound:
            raise InputError(f"{flag} names {measure} twice, with {bounds[measure]} and {bound}. Keep one.")
    return bounds


def _print_result(result: "CheckResult") -> None:
    for subject, gates in groupby(result.gates, key=lambda gate: gate.subject):
        layout.heading(subject)
        for gate in gates:
            layout.paragraph(gate.name, lead="  pass  " if gate.passed else "  FAIL  ")
            if gate.detail:
                layout.paragraph(gate.detail, lead=" " * 10)
        say()
    for text in (*result.notes, result.answer):
        layout.paragraph(text)
