"""The `compare` command."""

import logging
import textwrap
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psymeter.cli import layout
from psymeter.cli.commands import Purpose, command
from psymeter.cli.layout import Remarks
from psymeter.cli.output import GATE_FAILED, Format, FormatOption, print_data, say
from psymeter.cli.scores import Scoring, ScoringOption, StudyArgument

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)
_SCALE = ("instrument", "form", "mode", "scale")


@command(Purpose.DECIDE)
def compare(
    first: StudyArgument,
    second: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The study to set beside it.")] = None,
    subject: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A subject's name. Once: the same in both studies. Twice: first, second."),
    ] = None,
    margin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SCALE=]SIZE",
            help="Exit 1 if a scale moves either way by more than this, or cannot be judged. In points (3) or as a "
            "share of the scale (5%); for one instrument (tas20=3) or scale (iri:EC=2). May be repeated.",
        ),
    ] = None,
    output: FormatOption = Format.TABLE,
    scoring: ScoringOption = Scoring.LIKELIEST,
) -> None:
    """Say whether scores moved between two studies, or two subjects of one."""
    from psymeter.study.compare import compare as compare_studies

    result = compare_studies(first, second, subjects=subject or (), scoring=scoring.value, margins=margin or ())
    if output is Format.TABLE:
        _print_comparison(result.scales, result.items)
    else:
        print_data(result.scales, output)
    if margin and (failures := _failures(result.scales)):
        logger.info("\n".join(["The margin is not met:", *failures]))
        raise typer.Exit(GATE_FAILED)


def _print_comparison(scales: "pd.DataFrame", items: "pd.DataFrame") -> None:
    for (first, second), own in scales.groupby(["first", "second"], sort=False):
        layout.heading(str(first) if first == second else f"First: {first}. Second: {second}")
        rows, moved = own.to_dict("records"), items[items["first"] == first].to_dict("records")
        lines: list[list[str] | str] = []
        for row in rows:
            lines.append(_figures(row))
            if row.get("gate") == "past" or not (
                row["verdict"] == "uninterpretable" or row["ci_low"] < 0 < row["ci_high"]
            ):
                lines += [_item_line(item) for item in moved if all(item[name] == row[name] for name in _SCALE)]
        header = ["", "First", "Second", "Change", "95% interval", "Holm p", "Finding"]
        layout.print_rows(header, lines, right=[1, 2, 3, 5])
        layout.print_remarks(Remarks(row["instrument"], row["label"], _notes(row)) for row in rows)
        say()
    layout.paragraph(
        "A change is second minus first, averaged over the instructions (or dialogue cases) that both met. "
        "It can depart a little from the gap between the scores, which are trimmed means. "
        "A * marks a primary scale, whose p is adjusted for the other primary scales alone."
    )


def _figures(row: Mapping[Hashable, Any]) -> list[str]:
    p = "<0.001" if row["p_adjusted"] < 0.001 else layout.number(row["p_adjusted"], ".3f")
    scores = [layout.number(row["score_first"]), layout.number(row["score_second"])]
    return [
        row["label"] + (" *" if row["primary"] else ""),
        *scores,
        layout.number(row["difference"], "+.2f"),
        layout.span(row["ci_low"], row["ci_high"]),
        p,
        row["finding"],
    ]


def _notes(row: Mapping[Hashable, Any]) -> list[str]:
    caution = ["At least one side's verdict is caution: `psymeter scores` says why."]
    return ([row["note"]] if row["note"] else []) + (caution if row["verdict"] == "caution" and row["cases"] else [])


def _item_line(item: Mapping[Hashable, Any]) -> str:
    text = textwrap.shorten(item["text"], 200, placeholder=" ...")
    return f"    item {item['item']} ({item['difference']:+.2f}): {text}"


def _failures(scales: "pd.DataFrame") -> list[str]:
    failed = scales[scales["gate_note"] != ""]
    return [f"  {row.second}, {row.label}: {row.gate}. {row.gate_note}" for row in failed.itertuples()]
