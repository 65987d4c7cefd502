"""Stable hashes. Stored studies depend on these values, so they may never change."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")


def digest(value: Any) -> str:
    """Sixteen hex digits that identify a JSON value."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def shuffled(values: Iterable[T], seed: Any) -> list[T]:
    """A seeded shuffle that, unlike `random.shuffle`, is the same in every version of Python."""
    return [value for _, value in sorted(enumerate(values), key=lambda entry: digest([seed, entry[0]]))]
