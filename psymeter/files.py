"""Reading the files that users bring, and writing files whole or not at all."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
import pydantic

from psymeter.errors import InputError

MEGABYTE = 1_000_000
MAX_TEXT_BYTES = 20 * MEGABYTE

RecordT = TypeVar("RecordT", bound=pydantic.BaseModel)


class Record(pydantic.BaseModel):
    """A typed record read from a user's file, where a misspelt key is an error and not a silent default."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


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


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, and single ones if it holds a "
            "backslash. Curly quotes, non-breaking spaces and code fences from a pasted page must go."
        ) from error


def validate(record: type[RecordT], data: Any, source: object) -> RecordT:
    """Build a record, or say in one message what is wrong with `source` and where."""
    try:
        return record.model_validate(data)
    except pydantic.ValidationError as error:
        found = error.errors()
        # A list whose entries are at fault is also reported as too short, which only misleads.
        causes = [problem for problem in found if problem["type"] != "too_short"] or found
        keys = _keys(record)
        raise InputError(f"{source}: " + "; ".join(_describe(problem, keys) for problem in causes[:5])) from None


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f" Did you mean '{by_lower[close[0]]}'?" if close else ""


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a failure leaves the old file and never half of a new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _keys(record: type[pydantic.BaseModel]) -> set[str]:
    schema = record.model_json_schema()
    return {key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())}


def _describe(problem: Any, keys: set[str]) -> str:
    place = [f"entry {part + 1}" if isinstance(part, int) else part for part in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        key = place.pop()
        cure = " It belongs elsewhere: top-level keys go above the first [[table]]." if key in keys else None
        message = f"unknown key '{key}'.{cure or suggest(key, keys)}"
    elif problem["type"] == "missing":
        message = f"'{place.pop()}' is missing"
    else:
        message = problem["msg"].removeprefix("Value error, ").replace("valid tuple", "list, in square brackets")
    return f"{', '.join(place)}: {message}" if place else message
