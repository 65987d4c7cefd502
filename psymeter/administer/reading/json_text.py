"""Finding the JSON in a model's reply. Faulty JSON is repaired only where it is whole and repair loses no word."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import json_repair

_STRING = r'(?<!\\)"(?:[^"\\\n]|\\.)*"'
_TOKEN = re.compile(rf"{_STRING}|[\[\]{{}}]")
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|#[^\n]*|/\*.*?\*/", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{3}|[nrtbf])")
_NOT_A_WORD = re.compile(r"\W+")
# Prose and LaTeX have brackets too.
_MEANT_AS_JSON = re.compile(r"""[\[\s]{0,80}(?:\{\s*(?:["'“/#]|\w+ ?:)|["']|(?:-?\d+|true|false) ?,)""", re.IGNORECASE)
_MOST_REPAIRED_CHARACTERS = 30_000  # of one reply, since repair is slow
_DEEPEST = 50


class JsonObject(dict[str, Any]):
    """An object that remembers its pairs, since a dict would hide a repeated key."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


class Found(NamedTuple):
    value: Any
    start: int
    end: int
    is_fragment: bool  # it stands after a bracket that never closes


def json_values(text: str) -> Iterator[Found]:
    """Each outermost object or list that closes. One that was cut short gives only the whole ones inside it."""
    if "{" not in text and "[" not in text:
        return
    spans, first_unclosed = _spans(text)
    allowance = _MOST_REPAIRED_CHARACTERS
    for start, end in spans:
        source = text[start:end]
        value = _parsed(source)
        if value is None and len(source) <= allowance and _MEANT_AS_JSON.match(source):
            allowance -= len(source)
            value = _repaired(source)
        if value is not None:
            yield Found(value, start, end, start > first_unclosed)


def _spans(text: str) -> tuple[list[tuple[int, int]], int]:
    opened: list[int] = []
    spans: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            opened.append(token.start())
            if len(opened) > _DEEPEST:
                break
        elif token[0] in ("]", "}") and opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, token.end()))
    return spans, opened[0] if opened else len(text)


def _parsed(source: str) -> Any:
    try:
        return json.loads(source, object_pairs_hook=JsonObject, strict=False)
    except (ValueError, RecursionError):
        return None


def _repaired(source: str) -> Any:
    """Repair would quietly drop the "or 4" of `"answer": 3 or 4`, and the first of two values for one key."""
    try:
        mended = json.dumps(json_repair.loads(source, skip_json_loads=True), ensure_ascii=False)
    except (ValueError, RecursionError):
        return None
    return _parsed(mended) if _letters(mended) >= _letters(_COMMENT.sub(r"\1", source)) else None


def _letters(text: str) -> int:
    return len(_NOT_A_WORD.sub("", _ESCAPE.sub("", text)))
