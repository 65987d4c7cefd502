"""Copying one study's replies, charges, labels and notes into another."""

import sqlite3
from collections.abc import Iterable
from typing import Any

from psymeter.store.formats import column_list
from psymeter.store.reader import StudyReader
from psymeter.store.records import CONTROLS
from psymeter.store.writer import StudyWriter

PASSED_OVER = "passed over in a merge"

_Stored = tuple[Any, ...]

_TEXT, _CREATED = (column_list("replies").split(", ").index(name) for name in ("text", "created"))
_UNIT = 2
_KEY = slice(6)


def copy_records(source: StudyReader, target: StudyWriter) -> tuple[int, int]:
    """Returns how many replies were added, and how many were passed over. Copying twice adds nothing."""
    added = passed = 0
    with target.transaction() as db:
        for table in ("messages", "set_asides", "charges", "draws"):
            _insert(db, table, source.rows(table))
        held_names = {note.name for note in target.notes()}
        _insert(db, "notes", [(None, name, *rest) for _, name, *rest in source.rows("notes") if name not in held_names])
        controls = dict.fromkeys(row[:2] for row in source.rows("replies", subject=CONTROLS))
        for subject, task in [*source.assigned_pairs(), *controls]:
            new, clashing = _copy_replies(source, target, subject, task)
            added, passed = added + new, passed + clashing
    return added, passed


def _copy_replies(source: StudyReader, target: StudyWriter, subject: str, task: str) -> tuple[int, int]:
    """A run or case comes whole from one study: its later turns and verdicts make sense only after its earlier ones.

    So the source's replies to it join only if the two agree wherever both have one. The others were paid for too, and
    are kept as set aside.
    """
    db, own = target.transaction(), {"subject": subject, "task": task}
    held = {row[_KEY]: row for row in target.rows("replies", **own)}
    former = {_identity(row) for row in target.rows("former_replies", **own)}
    known = former | {_identity(row) for row in held.values()}
    offered = source.rows("replies", **own).fetchall()

    def clashes(row: _Stored) -> bool:
        return held[row[_KEY]][_TEXT] != row[_TEXT] if row[_KEY] in held else _identity(row) in former

    clashing = {row[_UNIT] for row in offered if clashes(row)}
    fresh = [row for row in offered if row[_UNIT] not in clashing and row[_KEY] not in held]
    known |= {_identity(row) for row in fresh}
    spare = [row for row in offered if _identity(row) not in known]
    occasions = {
        unit: target.record_set_aside((subject, task, unit), PASSED_OVER) for unit in {row[_UNIT] for row in spare}
    }
    _insert(db, "replies", fresh)
    _insert(db, "former_replies", [(*row, occasions[row[_UNIT]]) for row in spare])
    _insert(db, "former_replies", [row for row in source.rows("former_replies", **own) if _identity(row) not in known])
    for *label, set_aside in source.rows("labels", **own):
        if set_aside or label[_UNIT] not in clashing:
            _insert(db, "labels", [(*label, set_aside)])
        elif label[_UNIT] in occasions:
            _insert(db, "labels", [(*label, occasions[label[_UNIT]])])
    return len(fresh), sum(row[_UNIT] in clashing for row in offered)


def _identity(row: _Stored) -> _Stored:
    """What two copies of one reply share, and two replies to one request do not."""
    return *row[_KEY], row[_TEXT], row[_CREATED]


def _insert(db: sqlite3.Connection, table: str, rows: Iterable[_Stored]) -> None:
    places = ", ".join("?" for _ in column_list(table).split(", "))
    db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({places})", rows)
