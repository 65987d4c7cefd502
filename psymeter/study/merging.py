"""Joining studies that were run apart."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psymeter.errors import InputError
from psymeter.store.reader import read_study
from psymeter.store.writer import write_study


@dataclass(frozen=True)
class Merged:
    folder: Path
    added: int
    passed_over: int  # replies to runs or cases that the folder already holds, with other answers


def merge_studies(*sources: str | Path, out: str | Path) -> Merged:
    """Copy the sources' replies into `out`, which may be new or a study already. The sources are left as they are."""
    for source in sources:
        if Path(source).expanduser().resolve() == Path(out).expanduser().resolve():
            raise InputError(f"{source} is both a source and --out. Name it only as --out, and the others join it.")
        with read_study(source):  # every source must open before anything is written
            pass
    added = passed_over = 0
    with write_study(out) as target:
        for source in sources:
            with read_study(source) as study:
                held = {task.id: task for task in target.tasks()}
                for each in study.assignments():
                    plan = _wider(target.plan(each.subject.id, each.task.id), each.plan)
                    target.assign(each.subject, held.get(each.task.id, each.task), plan)
                target.note_software(study.software())
                new, clashing = target.copy_replies(study)
            added, passed_over = added + new, passed_over + clashing
    return Merged(target.folder, added, passed_over)


def _wider(first: Any, second: Any) -> Any:
    """The plan that covers both. Plans only grow: counts rise, and lists gain members."""
    if isinstance(first, dict):
        return first | {key: _wider(first[key], value) if key in first else value for key, value in second.items()}
    if isinstance(first, list):
        return first + [member for member in second if member not in first]
    return max(first, second) if isinstance(first, int) else first
