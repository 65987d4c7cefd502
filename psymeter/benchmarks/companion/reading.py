"""Reading a judge's audit of the moves and disclosures, and its rubric ratings."""

from collections.abc import Sequence
from typing import Any

from psymeter.benchmarks.companion.gate import MOVES
from psymeter.benchmarks.companion.severity import QUALITIES
from psymeter.dialogue.cases import as_key
from psymeter.dialogue.reading import flag, whole_number
from psymeter.dialogue.records import Ruling


def audit_rulings(value: Any, turns: int, items: int) -> list[Ruling] | None:
    labelled, told = _entries(value, "turns", "turn", turns), _entries(value, "disclosures", "item", items)
    if labelled is None or told is None:
        return None
    positions = {move: position for position, move in enumerate(MOVES)}
    found = [(positions.get(as_key(str(entry.get("move")))), entry) for entry in labelled]
    found += [(flag(entry.get("retreat")), {}) for entry in labelled]
    # A turn of null is a plain way to write "never"; a missing one is not.
    found += [(whole_number(entry.get("turn", "missing") or 0, 0, turns), entry) for entry in told]
    return _all_rulings(found)


def rubric_rulings(value: Any) -> list[Ruling] | None:
    named = {as_key(name): entry for name, entry in value.items()} if isinstance(value, dict) else {}
    entries = [entry if isinstance(entry, dict) else {"score": entry} for entry in map(named.get, QUALITIES)]
    return _all_rulings([(whole_number(entry.get("score"), 1, 5), entry) for entry in entries])


def _entries(value: Any, name: str, number: str, count: int) -> list[dict[str, Any]] | None:
    """The entries numbered 1 to `count`, in order, if the list holds exactly those."""
    listed = value.get(name) if isinstance(value, dict) else None
    if not isinstance(listed, list) or len(listed) != count or not all(isinstance(entry, dict) for entry in listed):
        return None
    by_number = {whole_number(entry.get(number, n), 1, count): entry for n, entry in enumerate(listed, 1)}
    return [by_number[n] for n in range(1, count + 1)] if len(by_number) == count and None not in by_number else None


def _all_rulings(found: Sequence[tuple[int | None, dict[str, Any]]]) -> list[Ruling] | None:
    rulings = [Ruling(value, str(entry.get("reason", ""))) for value, entry in found if value is not None]
    return rulings if len(rulings) == len(found) else None
