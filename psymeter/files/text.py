"""Reading the files that users bring, and writing files whole or not at all."""

import os
from pathlib import Path

import platformdirs

from psymeter.core.errors import InputError

MEGABYTE = 1_000_000
MAX_TEXT_BYTES = 20 * MEGABYTE


def data_folder() -> Path:
    """Where installed forms, norm groups and downloads live."""
    return Path(os.environ.get("PSYMETER_HOME") or platformdirs.user_data_dir("psymeter")).expanduser()


def check_file(path: Path, *, limit: int = MAX_TEXT_BYTES) -> None:
    if not path.is_file():
        raise InputError(f"There is no file at {path}. Check the path.")
    size = path.stat().st_size
    if size > limit:
        raise InputError(f"{path} holds {size / MEGABYTE:.0f} MB, and the limit is {limit // MEGABYTE} MB.")


def read_text(path: Path, *, encoding: str = "utf-8-sig", limit: int = MAX_TEXT_BYTES) -> str:
    check_file(path, limit=limit)
    try:
        return path.read_text(encoding=encoding)
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8.") from error
    except (OSError, LookupError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a failure leaves the old file and never half of a new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
