"""Recognising published items without holding them.

An item's fingerprint is a 128-bit SimHash (Charikar, 2002) of its letter triples: each bit is a vote of them all,
so no bit belongs to a word, and a few typing errors flip a few bits. One more bit says whether the item is negated,
since a lost "not" changes few letters and the whole meaning.
"""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from psymeter import files
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument

FOLDER = Path(__file__).parents[1] / "fingerprints"
BITS = 128
# Differing bits. Unrelated sentences differ in about 60.
RETYPED = 24
SAME_ITEM = 38
_STAY_BONUS = 3  # keeps near twins where the user has them, unless a swap fits clearly better

_NEGATION = re.compile(r"\b(?:not|never)\b")
_CONTRACTIONS = (
    (r"\bcan(?:not|\W?t)\b", "can not"),
    (r"\bwon\W?t\b", "will not"),
    (r"\b(do|does|did|is|are|was|were|would|could|should|have|has)n\W?t\b", r"\1 not"),
    (r"\bi'm\b", "i am"),
    (r"\bit's\b", "it is"),
    (r"^\W*i ", ""),  # IPIP's stems are printed with and without it
    (r"iz(?=e|ing|ation)", "is"),
)


@dataclass(frozen=True)
class Fingerprint:
    sketch: int
    negated: bool

    def distance(self, other: "Fingerprint") -> int:
        return (self.sketch ^ other.sketch).bit_count()

    def __str__(self) -> str:
        return f"{self.sketch:032x}{int(self.negated)}"


@dataclass(frozen=True)
class Match:
    """A user's text, counted from 0, that is recognised as one published item."""

    position: int
    distance: int
    same_sense: bool


def fingerprint(text: str) -> Fingerprint:
    plain = re.sub("[‘’`´ʼ]", "'", text)
    plain = " ".join(unicodedata.normalize("NFKC", plain).casefold().split())
    for pattern, replacement in _CONTRACTIONS:
        plain = re.sub(pattern, replacement, plain)
    letters = "^" + re.sub(r"[\W_]", "", plain) + "$"
    triples = {letters[start : start + 3] for start in range(len(letters) - 1)}
    digests = b"".join(hashlib.blake2s(triple.encode(), digest_size=BITS // 8).digest() for triple in triples)
    votes = np.unpackbits(np.frombuffer(digests, dtype=np.uint8)).reshape(-1, BITS).mean(axis=0)
    return Fingerprint(int.from_bytes(np.packbits(votes > 0.5).tobytes()), len(_NEGATION.findall(plain)) % 2 == 1)


def published(key: Instrument) -> list[Fingerprint] | None:
    """The fingerprints of the published items in the key's order, where psymeter has them."""
    if key.parent:
        whole = published(bank.load_key(key.parent))
        return whole and [whole[number - 1] for number in key.parent_items]
    path = FOLDER / f"{key.id}.txt"
    lines = files.read_text(path).split() if path.is_file() else []
    return [Fingerprint(int(line[:-1], 16), line[-1] == "1") for line in lines] if len(lines) == key.size else None


def match(given: Sequence[Fingerprint], known: Sequence[Fingerprint]) -> list[Match | None]:
    """For each known item, the given one that is its copy. No text stands for two items."""
    distances = {(slot, at): item.distance(copy) for slot, item in enumerate(known) for at, copy in enumerate(given)}
    close = [pair for pair, distance in distances.items() if distance <= SAME_ITEM]
    matches: list[Match | None] = [None] * len(known)
    taken = set()
    for slot, at in sorted(close, key=lambda pair: distances[pair] - _STAY_BONUS * (pair[0] == pair[1])):
        if matches[slot] is None and at not in taken:
            matches[slot] = Match(at, distances[slot, at], given[at].negated == known[slot].negated)
            taken.add(at)
    return matches


def may_differ_from_published(instrument: Instrument) -> bool:
    """Whether the people in the norms may have answered other words: an open form, an adaptation or a translation."""
    if instrument.id not in bank.builtin_ids():
        return instrument.form not in (bank.OFFICIAL, Instrument.model_fields["form"].default)
    if instrument.form != bank.OFFICIAL or instrument.language not in (None, "en"):
        return True
    # An import that matched the fingerprints is marked as English; one with --unchecked is not.
    return instrument.language is None and published(instrument) is not None
