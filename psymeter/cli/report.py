"""`psymeter report` and `psymeter export`."""

from pathlib import Path
from typing import Annotated

import typer

from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import say

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.", show_default=False)]
NoTranscripts = Annotated[
    bool,
    typer.Option(
        "--no-transcripts", help="Leave out every conversation, reply and judge's reason, as for private logs."
    ),
]


@command(Purpose.READ)
def report(folder: Folder, no_transcripts: NoTranscripts = False) -> None:
    """Write report.html, report.pdf and supplement.pdf into DIR, offline."""
    from psymeter.reports.build import write_reports

    paths = write_reports(folder, transcripts=not no_transcripts)
    for path in (*paths, paths.supplement):
        say(str(path))


@command(Purpose.READ)
def export(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="The folder to write to.", show_default="DIR/export")] = None,
    no_transcripts: NoTranscripts = False,
) -> None:
    """Write tidy CSV, the figures as SVG and PNG, and the tables as LaTeX and Word."""
    from psymeter.reports.export import export_study

    for path in export_study(folder, out=out, transcripts=not no_transcripts):
        say(str(path))
