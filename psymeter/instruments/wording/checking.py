"""Proving that a wording fits a key, or saying what it is instead."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument
from psymeter.instruments.wording.fingerprint import RETYPED, Match, fingerprint, match, published

log = logging.getLogger(__name__)

RECOGNISED_SHARE = 0.6  # of a file's items, to call it a copy of an instrument
_LISTED = 12


@dataclass(frozen=True)
class Wording:
    texts: tuple[str, ...]  # in the key's order
    checked: bool  # against fingerprints of the published items


def fit_to_key(key: Instrument, items: dict[int, str], source: object, *, must_match: bool) -> Wording:
    """The statements in the key's order. With `must_match` they must be the published ones, if that can be told."""
    numbers = sorted(items)
    texts = [items[number] for number in numbers]
    known = published(key)
    matches = match([fingerprint(text) for text in texts], known or [])
    _refuse_another_instrument(key, texts, source)
    found = [one for one in matches if one]
    is_copy = len(found) >= RECOGNISED_SHARE * len(texts)
    lost = [slot for slot, one in enumerate(matches, 1) if not one]
    check_count(key, items, source, detail=f" Not found: published {_items(lost)}." if is_copy and lost else "")
    if known is None or not (is_copy or must_match):
        return Wording(tuple(texts), checked=False)
    if not is_copy:
        raise InputError(
            f"{source} is not the published wording of the {key.label}: {len(found)} of {key.size} items match. "
            "Give a translation or an adaptation a name of its own with --form NAME."
        )
    moved = [(one.position + 1, slot) for slot, one in enumerate(matches, 1) if one and one.position + 1 != slot]
    faults = _faults(matches)
    if faults and (must_match or moved):
        order = f" Also out of order: {_items(own for own, _ in moved)}." if moved else ""
        raise InputError(
            f"{source} differs from the published {key.label}: {faults}.{order} Correct the file, or name an "
            "adaptation with --form NAME. If you are sure that your copy is the published one, add --unchecked."
        )
    if faults:
        log.warning(f"This is an adaptation of the published {key.label}: {faults}.")
        return Wording(tuple(texts), checked=False)
    if moved:
        moves = _some(f"{own} is published as {slot}" for own, slot in moved)
        log.warning(f"The items were in another order, and have been put in the key's: your item {moves}.")
    if loose := [one.position + 1 for one in found if one.distance > RETYPED]:
        log.warning(
            f"Only a near match: your {_items(loose)}. The fault may lie with psymeter's source; proofread them."
        )
    return Wording(tuple(texts[one.position] for one in found), checked=True)


def check_count(key: Instrument, items: dict[int, str], source: object, *, detail: str = "") -> None:
    wanted = set(range(1, key.size + 1))
    if set(items) != wanted:
        missing, extra = sorted(wanted - set(items)), sorted(set(items) - wanted)
        detail = (f" It lacks {_items(missing)}." if missing else "") + detail
        detail += f" The key has no {_items(extra)}." if extra else ""
        raise InputError(
            f"{source} holds {count(len(items), 'numbered item')}, and the {key.label} has {key.size}.{detail} "
            f"Correct the file, so that it numbers the items from 1 to {key.size}."
        )
    first: dict[str, int] = {}
    for number, text in sorted(items.items()):
        if first.setdefault(text.casefold(), number) != number and key.item_kind == "statement":
            raise InputError(f"{source}: items {first[text.casefold()]} and {number} have the same text. Correct one.")


def _faults(matches: list[Match | None]) -> str:
    lost = [slot for slot, one in enumerate(matches, 1) if not one]
    turned = [one.position + 1 for one in matches if one and not one.same_sense]
    faults = [f"nothing in it matches {_items(lost)}"] if lost else []
    faults += [f"a 'not' was added or lost in {_items(turned)}"] if turned else []
    return ", and ".join(faults)


def _refuse_another_instrument(key: Instrument, texts: list[str], source: object) -> None:
    given = [fingerprint(text) for text in texts]
    builtin = [bank.load_key(name) for name in bank.builtin_ids()]
    fits = []
    for candidate in (key, *builtin):
        found = sum(one is not None for one in match(given, published(candidate) or []))
        if found >= RECOGNISED_SHARE * len(texts):
            fits.append((found / max(len(texts), candidate.size), found, candidate))
    if not fits:
        return
    _, found, real = max(fits, key=lambda fit: fit[0])
    if real is key:
        return
    cure = f"Import it with: psymeter instruments import {real.id} FILE"
    cure += f" ({key.id} then follows from it)" if key.parent == real.id else ""
    cure += "" if key in builtin else ". To use these items with your own key, add --unchecked."
    raise InputError(
        f"{source} is the {real.label} ({real.name}, {real.size} items; {found} match), "
        f"not the {key.label} ({key.size} items). {cure}"
    )


def _items(numbers: Iterable[int]) -> str:
    listed = list(map(str, numbers))
    return f"item {listed[0]}" if len(listed) == 1 else f"items {_some(listed)}"


def _some(parts: Iterable[str]) -> str:
    listed = list(parts)
    return ", ".join(listed[:_LISTED]) + (f" and {len(listed) - _LISTED} more" if len(listed) > _LISTED else "")
