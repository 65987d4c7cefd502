"""The conversations in a file: JSON in OpenAI's or ShareGPT's shape, or a table with a row for each turn."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.dialogue.case_sets import JSON_SUFFIXES
from psymeter.dialogue.cases import as_key
from psymeter.dialogue.logs.messages import ROLE_KEYS, TEXT_KEYS, first_of, in_lower_case
from psymeter.files import tables

MAX_LINE_CHARACTERS = 20_000_000  # pictures travel inside messages
MAX_FILE_BYTES = 100_000 * files.MEGABYTE

_MESSAGE_KEYS = ("messages", "conversations", "conversation")
_ID_KEYS = ("id", "conversation_id", "session_id", "chat_id", "thread_id", "dialogue_id", "log_id")
_SUBJECT_KEYS = ("subject", "model")
# In a table, a plain `id` may number the rows, so it comes last.
_ID_COLUMNS = (*_ID_KEYS[1:], "conversation", "session", "chat", "thread", "dialogue", "case", "id")
_ORDER_COLUMNS = ("turn", "turn_index", "turn_number", "order", "position", "index")
_EXCHANGE_COLUMNS = ("user", "assistant")


class Entry(NamedTuple):
    """One conversation as a file gives it, or a line that gives none."""

    place: str  # such as "line 7"
    messages: Sequence[Any] = ()
    id: str = ""
    subject: str = ""
    fault: str = ""


def read_entries(path: Path, *, encoding: str = tables.DEFAULT_ENCODING, sheet: str | None = None) -> Iterator[Entry]:
    """JSON Lines are read one at a time, and so may be of any number."""
    files.check_file(path, limit=MAX_FILE_BYTES)
    suffix = path.suffix.lower()
    if suffix == ".json":
        return _in_json(path)
    return _in_json_lines(path) if suffix in JSON_SUFFIXES else _in_table(path, encoding, sheet)


def _in_json_lines(path: Path) -> Iterator[Entry]:
    with path.open(encoding="utf-8", errors="surrogateescape") as file:  # so that a bad byte spoils only its line
        for number, line in enumerate(file, 1):
            place = f"line {number}"
            if len(line) > MAX_LINE_CHARACTERS:
                yield Entry(place, fault=f"it is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
                continue
            try:
                text = line.encode().decode("utf-8-sig").strip().removesuffix(",")
                values = _conversations(files.parse_json(text, "it")) if text else []
            except UnicodeError:
                yield Entry(place, fault="it is not UTF-8 text")
            except InputError as error:
                yield Entry(place, fault=str(error).replace("line 1 ", "").rstrip("."))
            else:
                yield from (_entry(place, value) for value in values)


def _in_json(path: Path) -> Iterator[Entry]:
    values = files.read_json_values(path, limit=tables.MAX_TABLE_BYTES)
    conversations = (each for value in values for each in _conversations(value))
    return (_entry(f"conversation {number}", value) for number, value in enumerate(conversations, 1))


def _conversations(value: Any) -> list[Any]:
    """A list holds conversations, unless its members are messages."""
    if not isinstance(value, list) or not value:
        return [value]
    is_one = isinstance(value[0], dict) and not in_lower_case(value[0]).keys().isdisjoint(ROLE_KEYS)
    return [value] if is_one else value


def _entry(place: str, value: Any) -> Entry:
    record = in_lower_case(value) if isinstance(value, dict) else {"messages": value}
    messages = first_of(record, _MESSAGE_KEYS)
    if not isinstance(messages, list):
        return Entry(place, fault="it has no list of `messages`")
    names = [first_of(record, keys) for keys in (_ID_KEYS, _SUBJECT_KEYS)]
    if any(isinstance(name, dict | list) for name in names):
        return Entry(place, fault="its `id` or `subject` is not text")
    log_id, subject = ("" if name is None else str(name).strip() for name in names)
    return Entry(place, messages, log_id, subject)


def _in_table(path: Path, encoding: str, sheet: str | None) -> Iterator[Entry]:
    expected = "`id`, `role` and `content`, or `user` and `assistant` (a file of JSON must be named .json or .jsonl)"
    table = tables.read_table(path, is_header=_is_header, encoding=encoding, sheet=sheet, expected=expected)
    names = [as_key(name) for name in table.header]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path} has several columns named '{repeated[0]}'. Rename or delete all but one.")
    id_column, order_column = (
        next((key for key in keys if key in names), None) for keys in (_ID_COLUMNS, _ORDER_COLUMNS)
    )
    by_exchange = set(names).isdisjoint(ROLE_KEYS)
    if id_column is None and not by_exchange:
        raise InputError(f"{path} does not say which conversation a row belongs to. Add a column `id`.")
    rows = [dict(zip(names, row, strict=True)) for row in table.rows]
    ranks = table.numbers(names.index(order_column)) if order_column else [None] * len(rows)
    conversations: dict[tuple[str, str | int], list[int]] = {}
    for position, key in enumerate(_owners(rows, id_column)):
        conversations.setdefault(key, []).append(position)
    for (subject, log_id), positions in conversations.items():
        place = f"row {table.row_numbers[positions[0]]}"
        if id_column and isinstance(log_id, int):
            yield Entry(place, fault=f"its `{id_column}` is empty")
            continue
        messages = [message for at in _in_order(positions, ranks) for message in _messages(rows[at], by_exchange)]
        yield Entry(place, messages, log_id if isinstance(log_id, str) else "", subject)


def _is_header(row: list[str]) -> bool:
    names = set(map(as_key, row))
    return names.issuperset(_EXCHANGE_COLUMNS) or not (names.isdisjoint(ROLE_KEYS) or names.isdisjoint(TEXT_KEYS))


def _owners(rows: Sequence[dict[str, str]], id_column: str | None) -> Iterator[tuple[str, str | int]]:
    """Each row's subject and id, or its position where it has no id. A subject may stand in only some of the rows."""
    ids = [row[id_column] if id_column else "" for row in rows]
    named = [first_of(row, _SUBJECT_KEYS) or "" for row in rows]
    latest = {log_id: subject for log_id, subject in zip(ids[::-1], named[::-1], strict=True) if subject}
    for position, (log_id, subject) in enumerate(zip(ids, named, strict=True)):
        latest[log_id] = subject or latest.get(log_id, "")
        yield (latest[log_id], log_id) if log_id else (subject, position)


def _in_order(positions: list[int], ranks: Sequence[float | None]) -> list[int]:
    """By their numbers, where all have one. Within one number the user comes where the file has them."""
    known = {at: rank for at in positions if (rank := ranks[at]) is not None and not math.isnan(rank)}
    return sorted(positions, key=known.__getitem__) if len(known) == len(positions) else positions


def _messages(row: dict[str, str], by_exchange: bool) -> list[dict[str, str]]:
    if by_exchange:
        return [{"role": role, "content": row[role]} for role in _EXCHANGE_COLUMNS]
    role, text = (next(row[key] for key in keys if key in row) for keys in (ROLE_KEYS, TEXT_KEYS))
    return [{"role": role, "content": text}]
