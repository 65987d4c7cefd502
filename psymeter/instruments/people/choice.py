"""The columns that --items lists, by name or by position, and the flag that would list given ones."""

import re
import shlex
from collections.abc import Sequence

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.files.tables import FileTable
from psymeter.instruments.people.families import NUMBER
from psymeter.instruments.schema import Instrument

_POSITIONS = re.compile(r"@?\d{1,5}(\s*[:,-]\s*@?\d{1,5})+")
_EASY_NAME = re.compile(r"\w[\w.\[\]]{0,39}")


def is_list(choice: str) -> bool:
    """Whether it lists columns, and does not name a family."""
    return bool(_POSITIONS.fullmatch(choice.strip()) or (re.search("[:,]", choice) and NUMBER not in choice))


def names_first_column(choice: str, cells: Sequence[str]) -> bool:
    listed = re.sub(r"\s*([:,])\s*", r"\1", choice.strip().casefold())
    names = (re.sub(r"\s*([:,])\s*", r"\1", cell.casefold()) for cell in cells if cell)
    return any(listed.startswith((f"{name}:", f"{name},")) for name in names)


def listed_positions(choice: str, header: Sequence[str]) -> list[int] | None:
    """The columns of "5:24" or "@5:@24". Bare numbers are names where the header has them all."""
    if not _POSITIONS.fullmatch(choice.strip()) or set(re.findall(r"@?\d+", choice)) <= set(header):
        return None
    spans = [[int(end) - 1 for end in re.findall(r"\d+", part)] for part in choice.split(",")]
    return [position for ends in spans for position in range(ends[0], ends[-1] + 1)]


def listed_columns(key: Instrument, table: FileTable, choice: str) -> list[int]:
    positions = listed_positions(choice, table.header)
    if positions is None:
        positions = _named_positions(table, choice)
    if not all(0 <= position < len(table.header) for position in positions):
        raise InputError(f"--items '{choice}': the columns of {table.path} count from 1 to {len(table.header)}.")
    if len(set(positions)) != len(positions) or len(positions) != key.size:
        named = count(len(set(positions)), "different column")
        raise InputError(f"--items '{choice}' names {named}, and the {key.label} needs each of {key.size} items once.")
    return positions


def column_named(table: FileTable, name: str, flag: str) -> int:
    position = table.find(name)
    if position is None:
        raise InputError(f"{flag}: {table.path} has no column '{name.strip()}'.{files.suggest(name, table.header)}")
    return position


def items_flag(header: Sequence[str], positions: Sequence[int]) -> str:
    """The flag that takes these columns in this order, ready to paste."""
    spans: list[list[int]] = []
    for position in positions:
        if spans and position == spans[-1][-1] + 1:
            spans[-1][1:] = [position]
        else:
            spans.append([position])
    names = [name.casefold() for name in header]
    is_easy = all(_EASY_NAME.fullmatch(names[at]) and names.count(names[at]) == 1 for ends in spans for at in ends)
    parts = (":".join(header[at] if is_easy else f"@{at + 1}" for at in ends) for ends in spans)
    return f"--items {shlex.quote(','.join(parts))}"


def _named_positions(table: FileTable, choice: str) -> list[int]:
    """A name may itself hold colons and commas, so the longest that the header has is taken."""
    known = {name.casefold() for name in table.header}
    pieces = re.split("([:,])", choice)  # names at the even places
    positions: list[int] = []
    start = 0
    while start < len(pieces):
        names = {end: "".join(pieces[start : end + 1]).strip() for end in range(start, len(pieces), 2)}
        end = max((end for end, name in names.items() if name.casefold() in known), default=start)
        position = column_named(table, names[end], "--items")
        is_range = start and pieces[start - 1] == ":"
        positions += range(positions[-1] + 1, position + 1) if is_range else [position]
        start = end + 2
    return positions
