"""`psymeter report` and `psymeter export`."""

from pathlib import Path
from typing import Annotated

import typer

from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import say

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.", show_default=False)]


@command(Purpose.READ)
def report(folder: Folder) -> None:
    """Write DIR/report.html and DIR/report.pdf, offline."""
    from psymeter.reports.build import write_reports

    for path in write_reports(folder):
        say(str(path))


@command(Purpose.READ)
def export(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="The folder to write to.", show_default="DIR/export")] = None,
) -> None:
    """Write tidy CSV, the figures as SVG and PNG, and the tables as LaTeX and Word."""
    from psymeter.reports.export import export_study

    for path in export_study(folder, out=out):
        say(str(path))
