"""What a study holds already, read before a plan is entered in it."""

from contextlib import suppress
from pathlib import Path

from psymeter.core.errors import InputError
from psymeter.store.reader import read_study
from psymeter.store.records import Task


def stored_tasks(folder: Path, kind: str) -> list[Task]:
    with suppress(InputError), read_study(folder) as study:  # what is wrong with the folder is said when it is opened
        return study.tasks(kind)
    return []
