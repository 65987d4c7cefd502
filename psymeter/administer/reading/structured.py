"""Replies in JSON, rewritten as the lines that the rest of the reader takes."""

import json
import re
from typing import Any

_ANSWER_KEY = re.compile(
    r"(?:(?:my|final|selected|chosen)[ _]?)?(?:answer|response|choice|option|rating|label|selection|selected)"
    r"(?:[ _]?(?:text|label|number))?|答案|回答|选择|选项"
)
_LESSER_ANSWER_KEY = re.compile("score|value|result")
_NUMBER_KEY = re.compile(r"(?:(?:item|question|statement|line)[ _]?)?(?:id|number|num|no|n|item|question|line|q)|题号")
_ITEM_NUMBER = re.compile(r"(?:(?:item|question|statement|q)[ _]?)?(\d{1,4})\.?", re.IGNORECASE)
_STATEMENT_KEY = re.compile("statement|item|question|text")
_DEEPEST = 4
_MOST_ENTRIES = 10_000


class _Object(list[tuple[str, Any]]):
    """A JSON object as its pairs, since a dict would hide a repeated key."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Object, strict=False)
_OBJECT_START = re.compile(r'\{\s{0,40}"')
_FORM_START = re.compile(r'\{\s{0,40}"|^[ \t]{0,8}\[', re.MULTILINE)


def single_as_lines(text: str) -> str:
    """Put the answer that a JSON object holds in the object's place."""
    opening = _OBJECT_START.search(text)
    found = _decode(text, opening.start()) if opening else None
    if not opening or not found:
        return text
    return f"{text[: opening.start()]}\n{_answer_lines(found[0]) or 'null'}\n{text[found[1] :]}"


def form_as_rows(text: str) -> list[tuple[int | None, str]]:
    """The number, if any, and the text of each entry of a form in JSON. An array that was cut short gives its start."""
    entries: list[Any] = []
    position = 0
    while len(entries) < _MOST_ENTRIES and (opening := _FORM_START.search(text, position)):
        start = opening.start() if opening[0][0] == "{" else opening.end() - 1
        found = _decode(text, start)
        if found:
            entries.append(found[0])
        elif entries or position > 200:
            break
        position = found[1] if found else start + 1
    return _rows(entries[0] if len(entries) == 1 else entries, 0)


def _decode(text: str, start: int) -> tuple[Any, int] | None:
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def _answer_lines(value: Any, depth: int = 0) -> str:
    if depth > _DEEPEST or value is None:
        return ""
    if not isinstance(value, list):
        return str(value)
    if not isinstance(value, _Object):
        return " or ".join(_answer_lines(entry, depth + 1) for entry in value)
    for pattern in (_ANSWER_KEY, _LESSER_ANSWER_KEY):
        answers = [_answer_lines(entry, depth + 1) for key, entry in value if pattern.fullmatch(key.casefold())]
        if any(answers):
            return "\n".join(f"answer: {answer}" for answer in answers if answer)
    return "\n".join(f"{key}: {_answer_lines(entry, depth + 1) or 'null'}" for key, entry in value)


def _rows(value: Any, depth: int) -> list[tuple[int | None, str]]:
    if depth > _DEEPEST or not isinstance(value, list):
        return []
    if not isinstance(value, _Object):
        return [_row(entry) for entry in value]
    if not any(_ITEM_NUMBER.fullmatch(key) for key, _ in value):
        for _, entry in value:
            if rows := _rows(entry, depth + 1) if not _is_entry(entry) else None:
                return rows
    return [_row(value)] if _is_entry(value) else [_keyed_row(key, entry) for key, entry in value]


def _is_entry(value: Any) -> bool:
    return isinstance(value, _Object) and any(
        _ANSWER_KEY.fullmatch(key.casefold()) and not isinstance(entry, list) for key, entry in value
    )


def _keyed_row(key: str, value: Any) -> tuple[int | None, str]:
    number = _ITEM_NUMBER.fullmatch(key)
    text = _row(value)[1]
    return (int(number[1]), text) if number else (None, f"{key}\n{text}")


def _row(entry: Any) -> tuple[int | None, str]:
    if not isinstance(entry, _Object):
        return None, _answer_lines(entry)
    if len(entry) == 1 and _ITEM_NUMBER.fullmatch(entry[0][0]):
        return _keyed_row(entry[0][0], _answer_lines(entry[0][1]))
    number, statement = None, ""
    for key, value in entry:
        digits = None if isinstance(value, list) else _ITEM_NUMBER.fullmatch(str(value))
        if digits and (_NUMBER_KEY.fullmatch(key.casefold()) or _STATEMENT_KEY.fullmatch(key.casefold())):
            number = int(digits[1])
        elif isinstance(value, str) and _STATEMENT_KEY.fullmatch(key.casefold()):
            statement = f"{value}\n"
    return number, statement + _answer_lines(entry)
