"""`psymeter remove`."""

import select
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import say
from psymeter.core.errors import InputError
from psymeter.core.text import count

if TYPE_CHECKING:
    from psymeter.study.removing import Removal

SUBJECTS_NAMED = 5


@command(Purpose.KEEP)
def remove(
    folder: Annotated[Path, Argument(metavar="DIR", help="The study.")],
    subject: Annotated[list[str], Option(metavar="NAME", help="Its name in `psymeter scores`. Repeat for several.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation at a terminal.")] = False,
) -> None:
    """Delete a subject and its replies from a study."""
    from psymeter.study.removing import remove_subjects

    confirm = _confirm if sys.stdin.isatty() else _is_not_declined
    removed = remove_subjects(folder, *subject, confirm=None if yes else confirm)
    if not removed.subjects:
        say("Nothing was removed.")
        return
    say(f"Removed {_described(removed)}. What they cost still counts against --max-cost.")
    if any(folder.expanduser().glob("report.*")):
        say(f"The reports are as they were. Write them again with `psymeter report {folder}`.")


def _confirm(removal: "Removal") -> bool:
    try:
        return typer.confirm(f"Delete {_described(removal)}? This cannot be undone", err=True)
    except (typer.Abort, OSError):
        raise InputError("Nothing was removed, because no confirmation came.") from None


def _is_not_declined(_: "Removal") -> bool:
    """A script is not kept waiting for an answer, but a No that it has piped in counts."""
    try:
        if not sys.stdin.seekable() and not select.select([sys.stdin], [], [], 0)[0]:
            return True
        return sys.stdin.readline().strip().lower() not in ("n", "no")
    except (OSError, ValueError):  # no input, or a pipe that Windows cannot poll
        return True


def _described(removal: "Removal") -> str:
    subjects = removal.subjects
    who = ", ".join(subjects) if len(subjects) <= SUBJECTS_NAMED else count(len(subjects), "subject")
    labels = f" and {count(removal.labels, 'label')} from people" if removal.labels else ""
    return f"{who}, with {count(removal.replies, 'stored call')}{labels}"
