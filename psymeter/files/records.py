"""Typed records from users' files, with one message that says what is wrong and where."""

import difflib
from collections.abc import Iterable
from typing import Any, TypeVar

import pydantic

from psymeter.core.errors import InputError

RecordT = TypeVar("RecordT", bound=pydantic.BaseModel)


class Record(pydantic.BaseModel):
    """A typed record read from a user's file, where a misspelt key is an error and not a silent default."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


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
