"""Reading a study folder, which may be running or read-only."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from psymeter.core.errors import InputError
from psymeter.models.interface import Message, Reply
from psymeter.models.spec import Subject
from psymeter.store.records import Assignment, Exchange, RequestKey, Task, Usage, distinct

FILE_NAME = "study.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = 0x5053594D  # "PSYM"
BUSY_SECONDS = 60

KEY_COLUMNS = "subject, task, unit, step, role, attempt"
REPLY_COLUMNS = "text, finish_reason, weights, model_version, input_tokens, output_tokens, cost"


class StudyReader:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = connection

    def subjects(self) -> dict[str, Subject]:
        """Subjects by their label in tables, in the order in which they joined."""
        return dict(self._labelled_subjects().values())

    def tasks(self, kind: str | None = None) -> list[Task]:
        query = "SELECT id, kind, definition FROM tasks WHERE kind = coalesce(?, kind) ORDER BY position"
        return [Task(row[0], row[1], json.loads(row[2])) for row in self._db.execute(query, (kind,))]

    def assignments(self, kind: str | None = None) -> list[Assignment]:
        """Every subject on every task of this kind that has at least one reply."""
        subjects = self._labelled_subjects()
        tasks = {task.id: task for task in self.tasks(kind)}
        rows = self._db.execute(
            """SELECT a.subject, a.task, a.plan FROM assignments a
               JOIN subjects s ON s.id = a.subject JOIN tasks t ON t.id = a.task
               WHERE EXISTS (SELECT 1 FROM replies r WHERE r.subject = a.subject AND r.task = a.task)
               ORDER BY s.position, t.position"""
        )
        return [
            Assignment(subjects[subject][1], subjects[subject][0], tasks[task], json.loads(plan))
            for subject, task, plan in rows
            if task in tasks
        ]

    def plan(self, subject: str, task: str) -> dict[str, Any]:
        """What this subject has been set on this task so far; empty if nothing."""
        query = "SELECT plan FROM assignments WHERE subject = ? AND task = ?"
        row = self._db.execute(query, (subject, task)).fetchone()
        return json.loads(row[0]) if row else {}

    def reply(self, key: RequestKey) -> Reply | None:
        query = f"SELECT {REPLY_COLUMNS} FROM replies WHERE ({KEY_COLUMNS}) = (?, ?, ?, ?, ?, ?)"
        row = self._db.execute(query, key).fetchone()
        return _reply(row) if row else None

    def replies(self, subject: str, task: str) -> dict[RequestKey, Reply]:
        query = f"SELECT {KEY_COLUMNS}, {REPLY_COLUMNS} FROM replies WHERE subject = ? AND task = ?"
        return {RequestKey(*row[:6]): _reply(row[6:]) for row in self._db.execute(query, (subject, task))}

    def exchanges(self) -> Iterator[Exchange]:
        """Every request with its reply, in the order of arrival."""
        message = lru_cache(maxsize=10_000)(self._message)
        query = f"SELECT {KEY_COLUMNS}, model, messages, options, created, {REPLY_COLUMNS} FROM replies ORDER BY rowid"
        for row in self._db.execute(query):
            model, ids, options, created = row[6:10]
            messages = tuple(map(message, ids.split()))
            weighed = tuple(json.loads(options or "[]"))
            yield Exchange(RequestKey(*row[:6]), model, messages, weighed, _reply(row[10:]), created)

    def usage(self) -> list[Usage]:
        rows = self._db.execute(
            """SELECT model, model_version, count(*), coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0),
                      total(cost), sum(cost IS NULL), sum(finish_reason = 'length'), min(created), max(created)
               FROM replies GROUP BY model, model_version ORDER BY min(rowid)"""
        )
        return [Usage(*row) for row in rows]

    def software(self) -> list[tuple[str, str]]:
        """The packages that gathered the replies, with their versions."""
        return self._db.execute("SELECT package, version FROM software ORDER BY rowid").fetchall()

    def assigned_pairs(self) -> list[tuple[str, str]]:
        return self._db.execute("SELECT subject, task FROM assignments").fetchall()

    def message_rows(self) -> Iterator[tuple[Any, ...]]:
        return self._db.execute("SELECT * FROM messages")

    def reply_rows(self, subject: str, task: str) -> Iterator[tuple[Any, ...]]:
        return self._db.execute("SELECT * FROM replies WHERE subject = ? AND task = ?", (subject, task))

    def copy_to(self, target: sqlite3.Connection) -> None:
        self._db.backup(target)

    def _message(self, message_id: str) -> Message:
        return Message(*self._db.execute("SELECT role, content FROM messages WHERE id = ?", (message_id,)).fetchone())

    def _labelled_subjects(self) -> dict[str, tuple[str, Subject]]:
        rows = self._db.execute("SELECT id, spec FROM subjects ORDER BY position")
        subjects = {subject_id: Subject.model_validate_json(spec) for subject_id, spec in rows}
        labels = distinct(subject.name or subject.model for subject in subjects.values())
        return dict(zip(subjects, zip(labels, subjects.values(), strict=True), strict=True))


@contextmanager
def read_study(folder: str | Path) -> Iterator[StudyReader]:
    """One consistent view of a study, even while it runs."""
    folder = Path(folder).expanduser()
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(f"{folder} holds no study (no {FILE_NAME}). Give the folder that was named in --out.")
    try:
        connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
        try:
            connection.execute("PRAGMA query_only = ON")
            connection.execute("BEGIN")
            if not check_format(connection, path):
                raise InputError(f"The study in {folder} holds nothing yet. Run it first.")
            yield StudyReader(folder, connection)
        finally:
            connection.close()
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot read {path}: {error}. If it is damaged, restore it from a copy.") from error


def check_format(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether the file holds a study (True) or nothing (False). Anything else is refused."""
    if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return False
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a psymeter study. Choose another folder.")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this psymeter reads up to {FORMAT_VERSION}. Upgrade it.")
    return True


def _reply(row: tuple[Any, ...]) -> Reply:
    text, finish_reason, weights, *rest = row
    return Reply(text, finish_reason, tuple(json.loads(weights)) if weights else None, *rest)
