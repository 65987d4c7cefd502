"""Writing a study folder. There is one writer, and each reply is committed as it arrives."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import filelock

from psymeter.core.errors import InputError, PsymeterError
from psymeter.core.hashing import digest
from psymeter.core.text import well_formed
from psymeter.models.interface import Message, Prompt, Reply
from psymeter.models.spec import Subject
from psymeter.store.reader import (
    APPLICATION_ID,
    BUSY_SECONDS,
    FILE_NAME,
    FORMAT_VERSION,
    KEY_COLUMNS,
    REPLY_COLUMNS,
    StudyReader,
    check_format,
    read_study,
)
from psymeter.store.records import RequestKey, Task

LOCK_NAME = ".lock"

_ADD_REPLY = f"""INSERT INTO replies ({KEY_COLUMNS}, model, messages, options, created, {REPLY_COLUMNS})
                 VALUES ({", ".join("?" * 17)})"""


class StudyWriter(StudyReader):
    def assign(self, subject: Subject, task: Task, plan: dict[str, Any]) -> None:
        """Set a subject a task. The definition and plan replace the stored ones; replies stay."""
        with self._db:
            self._db.execute(
                "INSERT INTO subjects (id, spec) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET spec = excluded.spec",
                (subject.id, json.dumps(subject.stored())),
            )
            self._db.execute(
                """INSERT INTO tasks (id, kind, definition) VALUES (?, ?, ?)
                   ON CONFLICT (id) DO UPDATE SET definition = excluded.definition""",
                (task.id, task.kind, json.dumps(task.definition)),
            )
            self._db.execute("REPLACE INTO assignments VALUES (?, ?, ?)", (subject.id, task.id, json.dumps(plan)))

    def add(self, key: RequestKey, model: str, prompt: Prompt, reply: Reply) -> None:
        messages = [_message_row(message) for message in prompt.messages]
        weighed = reply.weights is not None
        request = (
            model,
            " ".join(row[0] for row in messages),
            json.dumps(prompt.options) if weighed else None,
            datetime.now(UTC).isoformat(timespec="seconds"),
        )
        answer = (reply.text, reply.finish_reason, json.dumps(reply.weights) if weighed else None)
        usage = (reply.model_version, reply.input_tokens, reply.output_tokens, reply.cost)
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", messages)
            self._db.execute(_ADD_REPLY, (*key, *request, *answer, *usage))

    def note_software(self, versions: list[tuple[str, str]]) -> None:
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO software VALUES (?, ?)", versions)

    def copy_replies(self, source: StudyReader) -> tuple[int, int]:
        """Add another study's replies. Returns how many were added, and how many were passed over.

        A run or case comes whole from one study: its later turns and verdicts make sense only after its own earlier
        ones. So the other study's replies to it join only if the two agree wherever both have one.
        """
        added = passed = 0
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", source.message_rows())
            for subject, task in source.assigned_pairs():
                held, offered = self.replies(subject, task), source.replies(subject, task)
                clashes = {key.unit for key in held.keys() & offered.keys() if held[key].text != offered[key].text}
                rows = source.reply_rows(subject, task)
                fresh = [row for row in rows if row[2] not in clashes and row[:6] not in held]
                self._db.executemany(f"INSERT INTO replies VALUES ({', '.join('?' * 17)})", fresh)
                added += len(fresh)
                passed += sum(key.unit in clashes for key in offered)
        return added, passed

    def forget_unanswered(self) -> None:
        """A mistyped model name should leave no trace, and take no label."""
        with self._db:
            self._db.execute(
                """DELETE FROM assignments WHERE NOT EXISTS
                   (SELECT 1 FROM replies r WHERE r.subject = assignments.subject AND r.task = assignments.task)"""
            )
            self._db.execute("DELETE FROM subjects WHERE id NOT IN (SELECT subject FROM assignments)")
            self._db.execute("DELETE FROM tasks WHERE id NOT IN (SELECT task FROM assignments)")


@contextmanager
def write_study(folder: str | Path) -> Iterator[StudyWriter]:
    """Open a study for writing, and make it if it is new."""
    folder = Path(folder).expanduser()
    path = folder / FILE_NAME
    try:
        with _locked(folder), closing(sqlite3.connect(path, timeout=BUSY_SECONDS, check_same_thread=False)) as db:
            exists = check_format(db, path)
            # With a write-ahead log, readers never block the writer, and a commit outlives a kill without an fsync.
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            if not exists:
                _create(db)
            writer = StudyWriter(folder, db)
            try:
                yield writer
            finally:
                _tidy(writer, db)
    except sqlite3.OperationalError as error:
        raise PsymeterError(
            f"Cannot write to {path}: {error}. Every stored reply is safe. "
            "Free some disk space or mend the permissions, then run the same command again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot open {path}: {error}. Restore it from a copy, or choose another --out.") from error


@contextmanager
def rehearse_study(folder: str | Path) -> Iterator[StudyWriter]:
    """A throwaway copy of a study, or an empty one, on which a plan can be tried without touching the folder."""
    folder = Path(folder).expanduser()
    with closing(sqlite3.connect("", check_same_thread=False)) as db:
        if (folder / FILE_NAME).is_file():
            with read_study(folder) as study:
                study.copy_to(db)
        else:
            _create(db)
        yield StudyWriter(folder, db)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = filelock.FileLock(folder / LOCK_NAME)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise PsymeterError(
            f"Another psymeter is writing to {folder}. Wait for it to end, or use another --out and merge the two "
            "later. `psymeter scores` and `psymeter report` can read it meanwhile."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a study folder: {error.strerror}. Choose another --out.") from error
    try:
        yield
    finally:
        lock.release()


def _create(db: sqlite3.Connection) -> None:
    schema = (Path(__file__).parent / "schema.sql").read_text(encoding="utf-8")
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
    db.executescript(f"BEGIN; {schema} {marks} COMMIT;")


def _tidy(writer: StudyWriter, db: sqlite3.Connection) -> None:
    """Leave one plain file, which opens even from read-only storage. A reader or a full disk may prevent it."""
    with suppress(sqlite3.OperationalError):
        writer.forget_unanswered()
        db.execute("PRAGMA busy_timeout = 0")
        db.execute("PRAGMA journal_mode = DELETE")


@lru_cache(maxsize=4096)
def _message_row(message: Message) -> tuple[str, str, str]:
    return digest(message), message.role, well_formed(message.content)
