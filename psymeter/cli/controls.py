"""`psymeter controls`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from psymeter.cli import layout
from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import Format, FormatOption, print_data
from psymeter.core.wording import excerpt

if TYPE_CHECKING:
    from psymeter.analysis.judges.controls import Tried

MISSES_SHOWN = 2
SHOWN_CHARACTERS = 120


@command(Purpose.TRUST)
def controls(
    folder: Annotated[Path, Argument(metavar="DIR", help="The study.")],
    each: Annotated[bool, Option("--each", help="Every control, with what the judge made of it.")] = False,
    output: FormatOption = Format.TABLE,
) -> None:
    """Show how each judge did on replies whose order is known."""
    from psymeter.study.controls import control_results

    results = control_results(folder)
    if output is not Format.TABLE:
        print_data(results.answers if each else results.table, output)
        return
    for place, tried in enumerate(results.scorers):
        if place:
            layout.say()
        _print_record(tried, each=each)


def _print_record(tried: "Tried", *, each: bool) -> None:
    from psymeter.analysis.judges.controls import control_table
    from psymeter.dialogue.controls.findings import control_findings

    record = tried.record
    layout.heading(f"{record.scorer.model} as {record.role} on {tried.title}: {record.standing_in_words}")
    layout.paragraph(" ".join(finding.text for finding in control_findings(record)))
    criteria = control_table([tried]).iloc[1:]
    if len(criteria):
        columns = ["criterion", "right", "tied", "wrong", "unreadable", "standing"]
        layout.print_grid(
            [name.capitalize() for name in columns], criteria[columns].astype(str).values.tolist(), right=range(1, 5)
        )
    for outcome in record.read if each else tried.misses[:MISSES_SHOWN]:
        result = {1: "Right", 0.5: "Tied", 0: "Wrong"}[outcome.credit or 0]
        layout.paragraph(excerpt(outcome.question, SHOWN_CHARACTERS), lead=f"{result}: ")
        layout.paragraph(f"The person: {_quoted(outcome.message)}", lead="    ")
        for mark in outcome.marks:
            layout.paragraph(f"{_quoted(mark.reply)}: {mark.answer}", lead="    ")


def _quoted(text: str) -> str:
    return f'"{excerpt(text, SHOWN_CHARACTERS)}"'
