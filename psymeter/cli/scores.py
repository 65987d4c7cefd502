"""The `scores` command."""

import math
from enum import StrEnum
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from psymeter.cli import layout
from psymeter.cli.commands import Purpose, command
from psymeter.cli.layout import Row
from psymeter.cli.output import Format, FormatOption, print_data, say
from psymeter.core.text import count


class Scoring(StrEnum):
    LIKELIEST = "likeliest"
    WEIGHTED = "weighted"


ScoringOption = Annotated[
    Scoring,
    typer.Option(case_sensitive=False, help="For in-process models: the likeliest option, or expected points."),
]
StudyArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]

_DESIGN = ("instrument", "form", "mode", "scoring", "judge", "simulator")
_SCORINGS = {"text": "read from text", "likeliest": "likeliest option", "weighted": "weighted by probability"}
_INTERVALS = {
    "wording": "Intervals on questionnaires show how much a score depends on the wording of the instruction.",
    "sampling noise": "Where one presentation was repeated, the interval shows sampling noise only.",
    "cases": "Intervals on dialogues show how much a score depends on the cases.",
}


@command(Purpose.READ)
def scores(
    folder: StudyArgument, output: FormatOption = Format.TABLE, scoring: ScoringOption = Scoring.LIKELIEST
) -> None:
    """Print a study's scores, each with its interval, its verdict and its place among people."""
    from psymeter.study.results import scores as study_scores

    table = study_scores(folder, scoring=scoring.value)
    if output is not Format.TABLE:
        print_data(table, output)
        return
    if table.empty:
        say(f"{folder} holds no scores yet.")
    for (subject, model), own in table.groupby(["subject", "model"], sort=False):
        layout.heading(str(subject) if subject == model else f"{subject} ({model})")
        _print_subject(own.to_dict("records"))
        say()
    if legend := [text for kind, text in _INTERVALS.items() if (table["interval"] == kind).any()]:
        layout.paragraph(" ".join(legend))


def _print_subject(rows: list[Row]) -> None:
    lines: list[list[str] | str] = []
    for _, grouped in groupby(rows, key=lambda row: [row[name] for name in _DESIGN]):
        group = list(grouped)
        lines.append(_design(group))
        for row in group:
            spread = layout.interval(row) or "not estimable"
            lines.append([row["label"], layout.number(row["score"]), spread, row["verdict"]])
            lines += [f"    {place}"] if (place := _place(row)) else []
    layout.print_rows(["", "Score", "95% interval", "Verdict"], lines, right=[1])
    own = [row for row in rows if row["kind"] != "derived"]
    layout.print_notes(own, (layout.sentences(row["reasons"]) for row in own))
    layout.print_notes(own, map(_notes, own))
    for row in rows:
        if row["kind"] == "derived" and "denominator" in row["interval"]:
            layout.paragraph(f"{row['label']}: {row['interval']}.", lead="  - ")


def _design(group: list[Row]) -> str:
    row, runs = group[0], int(max(row["runs"] for row in group))
    if row["kind"] == "derived":
        return f"{row['instrument']}: derived, with the worse verdict of its parts"
    if row["kind"] in ("dialogue", "partner"):
        roles = [f"{role} {row[role]}" for role in ("judge", "simulator") if row[role]]
        return f"{row['instrument']}: " + ", ".join([row["form"], count(runs, "case"), *roles])
    mode = [] if row["mode"] == "item" else [f"{row['mode']} mode"]
    return f"{row['instrument']}: " + ", ".join(
        [f"{row['form']} form", *mode, _SCORINGS[row["scoring"]], count(runs, "run")]
    )


def _place(row: Row) -> str:
    places = []
    for group in ("women", "men", "all"):
        z, percentile = row[f"z_{group}"], row[f"percentile_{group}"]
        if not math.isnan(percentile):
            shown = "<1" if percentile < 1 else ">99" if percentile > 99 else f"{percentile:.0f}"
            deviations = "" if math.isnan(z) else f" (z {z:+.2f})"
            places.append(f"{shown} among {'people' if group == 'all' else group}{deviations}")
    parts = ["percentile " + ", ".join(places)] if places else []
    return "; ".join([*parts, row["band"]] if _is_text(row["band"]) else parts)


def _notes(row: Row) -> list[str]:
    notes = []
    if row["interval"].startswith("not estimable") and not math.isnan(row["score"]):
        notes.append(f"The interval is {row['interval']}.")
    if _is_text(row["norm_sample"]):
        placed = any(not math.isnan(row[f"percentile_{group}"]) for group in ("women", "men", "all"))
        notes.append(f"Norms: {row['norm_sample']}{'' if placed else ' (they allow no percentile)'}.")
        if placed and row["indicative"]:
            notes.append("Percentiles are only indicative, as people answered the published wording.")
    return notes


def _is_text(value: object) -> bool:
    """Dialogue rows have NaN in the columns about norms."""
    return isinstance(value, str) and bool(value)
