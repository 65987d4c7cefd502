"""One writer at a time in a study folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from psymeter.core.errors import InputError, PsymeterError

LOCK_NAME = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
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
