"""The versions of the study file: telling them apart, reading an old one in place, and bringing it up to date."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from psymeter.core.errors import InputError

FILE_NAME = "study.sqlite"
FORMAT_VERSION = 2
APPLICATION_ID = 0x5053594D  # "PSYM"
BUSY_SECONDS = 60


def check_format(db: sqlite3.Connection, path: Path) -> int:
    """The file's format, or 0 if it holds nothing. Anything but a whole study is refused."""
    if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        return 0
    if _pragma(db, "application_id") != APPLICATION_ID:
        raise InputError(f"{path} is not a psymeter study. Choose another folder.")
    # SQLite fills a short last page with zeros and says nothing. A page that is still in the log is whole there.
    if path.stat().st_size % _pragma(db, "page_size") and not has_log(path):
        raise InputError(f"{path} is damaged: its end is missing, as after a broken copy. Copy or restore it again.")
    version = _pragma(db, "user_version")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, and this psymeter reads up to {FORMAT_VERSION}. Upgrade it.")
    return version


def has_log(path: Path) -> bool:
    """Whether some of the study is in a write-ahead log, as it is during a run and after a kill."""
    try:
        return path.with_name(f"{path.name}-wal").stat().st_size > 0
    except FileNotFoundError:
        return False


def upgrade(db: sqlite3.Connection) -> None:
    """Bring an empty or older file to today's format, in one transaction."""
    version = _pragma(db, "user_version")
    if version == FORMAT_VERSION:
        return
    views = [f"DROP VIEW temp.{name};" for (name,) in db.execute("SELECT name FROM sqlite_temp_master")]
    files = [Path(__file__).with_name(f"format-{each}.sql") for each in range(version + 1, FORMAT_VERSION + 1)]
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
    with db:
        db.executescript("\n".join(["BEGIN;", *views, *(file.read_text(encoding="utf-8") for file in files), marks]))


def view_as_current(db: sqlite3.Connection) -> None:
    """Let this connection read an older file as if it were upgraded. Temporary views hide the tables of their name."""
    db.execute("PRAGMA temp_store = MEMORY")
    for table, defaults in _current_columns().items():
        held = _columns(db, table)
        if held.keys() != defaults.keys():
            columns = ", ".join(name if name in held else f"{value} AS {name}" for name, value in defaults.items())
            query = f"rowid AS rowid, {columns} FROM main.{table}" if held else f"0 AS rowid, {columns} WHERE 0"
            db.execute(f"CREATE TEMP VIEW {table} AS SELECT {query}")


def column_list(table: str) -> str:
    return ", ".join(_current_columns()[table])


@cache
def _current_columns() -> dict[str, dict[str, str]]:
    with closing(sqlite3.connect(":memory:")) as db:
        upgrade(db)
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {table: _columns(db, table) for (table,) in tables}


def _columns(db: sqlite3.Connection, table: str) -> dict[str, str]:
    """Each column's default, as SQL."""
    return dict(db.execute("SELECT name, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?, 'main')", (table,)))


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return db.execute(f"PRAGMA {name}").fetchone()[0]
