"""The `psymeter` program: its commands, and how a failure becomes a message and an exit code."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from psymeter.cli import compare, correlate, dialogue, instruments, norms, reliability, report, run, scores, sheets
from psymeter.cli.output import NoticeHandler
from psymeter.errors import PsymeterError
from psymeter.text import printable

INTERRUPTED = 130
# At Python's default, a seventh of a hosted run goes into searching litellm's long-lived objects for garbage.
ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Give questionnaires and dialogue benchmarks to language models, and learn whether the scores mean anything.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

for command in (
    run.run,
    dialogue.dialogue,
    scores.scores,
    report.report,
    report.export,
    reliability.reliability,
    compare.compare,
    correlate.correlate,
    sheets.score,
    dialogue.anthroscore,
    run.merge,
):
    app.command()(command)
app.add_typer(instruments.app, name="instruments")
app.add_typer(norms.app, name="norms")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"psymeter {version('psymeter')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def run_command(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    logger, handler = logging.getLogger("psymeter"), NoticeHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        app(list(arguments), prog_name="psymeter")
    except SystemExit as finished:
        if finished.code == INTERRUPTED:
            _fail("Interrupted. Every reply so far is stored: run the same command to go on.")
        return int(finished.code or 0)
    except PsymeterError as error:
        _fail(str(error))
        return error.exit_code
    except OSError as error:
        _fail(f"{error}. Check the path, its permissions and the free space, then run the same command again.")
        return PsymeterError.exit_code
    except Exception as error:
        if os.environ.get("PSYMETER_DEBUG"):
            raise
        _fail(f"psymeter itself failed ({error!r}). Stored replies are safe. PSYMETER_DEBUG=1 shows where.")
        return 1
    finally:
        logger.removeHandler(handler)
    return 0


def main() -> None:
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    # Results hold text in any script, whatever the console's code page.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    sys.exit(run_command(sys.argv[1:]))


def _fail(message: str) -> None:
    from psymeter.redaction import redact

    print(printable(redact(f"Error: {message}")), file=sys.stderr)
