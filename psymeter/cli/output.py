"""Printing results to standard output, and notices to standard error."""

import logging
import math
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from psymeter.core.text import printable

if TYPE_CHECKING:
    import pandas as pd

PIPE_WIDTH = 200


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="csv and json are unrounded.")]


class NoticeHandler(logging.Handler):
    """Writes to whatever standard error is at the time, since a progress bar replaces it."""

    def __init__(self) -> None:
        super().__init__()
        self._warnings: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            if text in self._warnings:  # each persona of a model would repeat it
                return
            self._warnings.add(text)
            text = f"Warning: {text}"
        print(printable(text), file=sys.stderr)


def say(text: str = "") -> None:
    print(printable(text))


def print_data(frame: "pd.DataFrame", output: Format) -> None:
    """Print a frame as JSON or CSV."""
    from psymeter.files import frames

    sys.stdout.write(frames.to_json(frame) + "\n" if output is Format.JSON else frames.to_csv(frame))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell(value))) for value in row))
    console = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)


def cell(value: Any, digits: int = 2) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return f"{value:.{digits}f}" if isinstance(value, float) else str(value)
