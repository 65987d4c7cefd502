"""Recognising items by their wording, where a sheet gives each column's question."""

import re
from collections import defaultdict
from collections.abc import Sequence

from psymeter.instruments import bank
from psymeter.instruments.people.cells import plain_words
from psymeter.instruments.schema import Instrument
from psymeter.instruments.wording.fingerprint import RETYPED, fingerprint, published

_NUMBERING = re.compile(r"^\W*(?:[A-Za-z]{0,8}[ _]?\d[\w\[\]]*)[.):\s-]+")
_LONGEST_QUESTION = 2000


class Statements:
    """Knows every form at hand word for word, and the published items by their fingerprints."""

    def __init__(self, key: Instrument) -> None:
        self._items: dict[str, set[int]] = defaultdict(set)
        for form in bank.available_forms(key).values():
            for item, text in enumerate(form.texts):
                self._items[plain_words(text)].add(item)
        self._published = published(key) or []
        self._seen: dict[str, int | None] = {}

    def columns(self, questions: Sequence[str]) -> dict[int, list[int]]:
        """For each item that is recognised, the positions of the columns that ask it."""
        found = defaultdict(list)
        for position, question in enumerate(questions):
            if question not in self._seen:
                self._seen[question] = self._item(question) if len(question) < _LONGEST_QUESTION else None
            if (item := self._seen[question]) is not None:
                found[item].append(position)
        return dict(found)

    def _item(self, question: str) -> int | None:
        candidates = _possible_statements(question)
        for text in candidates:
            if len(items := self._items.get(plain_words(text), set())) == 1:
                return min(items)
        given = [fingerprint(text) for text in candidates if self._published and len(text.split()) > 2]
        near = sorted(
            (known.distance(copy), item)
            for item, known in enumerate(self._published)
            for copy in given
            if known.negated == copy.negated
        )
        return near[0][1] if near and near[0][0] <= RETYPED else None


def _possible_statements(question: str) -> list[str]:
    """A grid's instruction comes first: Google Forms and LimeSurvey add the row in brackets, Qualtrics after a dash."""
    if " " not in question:  # R turns the spaces of a name into dots or underscores
        question = re.sub(r"[._]+", " ", question)
    starts = [0, *(found.end() for found in re.finditer(r"\s[-–]\s|\[|:\s|\n", question))]
    tails = [question[start:].strip().removesuffix("]") for start in starts[:1] + starts[1:][-3:]]
    return list(dict.fromkeys(text for tail in tails for text in (tail, _NUMBERING.sub("", tail)) if text))
