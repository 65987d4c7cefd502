"""`psymeter correlate`."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import Format, FormatOption, print_data, print_table
from psymeter.cli.printing.correlation_tables import print_pairs
from psymeter.cli.scores import Scoring
from psymeter.core.errors import InputError
from psymeter.dialogue.folders import published_names

log = logging.getLogger(__name__)


class Method(StrEnum):
    SPEARMAN = "spearman"
    PEARSON = "pearson"


class Rows(StrEnum):
    PAIRS = "pairs"
    POINTS = "points"
    LEFT_OUT = "left-out"


def _repeated(flag: str, help_text: str, metavar: str = "MEASURE") -> OptionInfo:
    return typer.Option(flag, metavar=metavar, help=f"{help_text} May be repeated.")


@command(Purpose.EXPLAIN)
def correlate(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="A [B ...]",
            help=f"Study folders, tables with a 'model' column, or reference tables: {', '.join(published_names())}, "
            "embench. One gives the pairs within it; several give the pairs across them.",
        ),
    ],
    method: Annotated[Method, typer.Option(case_sensitive=False, help="The coefficient.")] = Method.SPEARMAN,
    output: FormatOption = Format.TABLE,
    rows: Annotated[
        Rows, typer.Option(case_sensitive=False, help="Print the pairs, the means behind them, or each model left out.")
    ] = Rows.PAIRS,
    aliases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with one model's names on each row.")
    ] = None,
    measure: Annotated[list[str] | None, _repeated("--measure", "Keep only this of its input; * is anything.")] = None,
    ignore: Annotated[list[str] | None, _repeated("--ignore", "Leave this measure out.")] = None,
    ignore_model: Annotated[
        list[str] | None, _repeated("--ignore-model", "Leave out this model, or a row that is none.", "MODEL")
    ] = None,
    missing: Annotated[
        list[str] | None, _repeated("--missing", "What stands for no value in a table, such as -99.", "CODE")
    ] = None,
    covariate: Annotated[list[str] | None, _repeated("--covariate", "Hold this constant, such as size.")] = None,
    leave_one_out: Annotated[bool, typer.Option("--leave-one-out", help="Leave each model out in turn.")] = False,
    reliability: Annotated[
        list[str] | None, _repeated("--reliability", "A known reliability, for the ceiling.", "MEASURE=0.8")
    ] = None,
    within: Annotated[bool, typer.Option("--within", help="Ask the within-model question, across prompts.")] = False,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of prompts, for --within.")] = None,
    wanted: Annotated[float, typer.Option(metavar="R", help="Say how many models this correlation needs.")] = 0.5,
    keep_uninterpretable: Annotated[
        bool, typer.Option("--keep-uninterpretable", help="Use scores that have that verdict too.")
    ] = False,
    scoring: Annotated[Scoring, typer.Option(case_sensitive=False, help="For in-process models.")] = Scoring.LIKELIEST,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The encoding of text tables.")] = "utf-8",
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an Excel file.")] = None,
) -> None:
    """Correlate the measures of studies and tables, with the model as the case."""
    from psymeter.study.correlate import correlate as correlate_sources

    result = correlate_sources(
        *sources,
        method=method.value,
        within=within,
        by=by,
        covariates=covariate or (),
        leave_one_out=leave_one_out or rows is Rows.LEFT_OUT,
        reliabilities=dict(map(_reliability, reliability or ())),
        aliases=aliases,
        measures=measure or (),
        ignore=ignore or (),
        ignore_models=ignore_model or (),
        missing=missing or (),
        wanted=wanted,
        keep_uninterpretable=keep_uninterpretable,
        scoring=scoring.value,
        encoding=encoding,
        sheet=sheet,
    )
    frame = {Rows.PAIRS: result.pairs, Rows.POINTS: result.points, Rows.LEFT_OUT: result.left_out}[rows]
    assert frame is not None
    if output is not Format.TABLE:
        print_data(frame, output)
    elif rows is Rows.PAIRS:
        print_pairs(result, in_full=bool(measure))
    else:
        print_table(list(frame.columns), frame.itertuples(index=False))
    for note in result.notes:
        log.info(note)


def _reliability(given: str) -> tuple[str, float]:
    name, _, value = given.rpartition("=")
    try:
        return name, float(value)
    except ValueError:
        raise InputError(f"--reliability takes a measure and a number, as in retention=0.8, not '{given}'.") from None
