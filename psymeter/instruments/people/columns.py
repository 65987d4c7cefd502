"""Which columns of an answer sheet hold which items."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.files.tables import Table
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument

log = logging.getLogger(__name__)

NUMBER = "#"  # stands for the item's number in the name of a family of columns, as in "tas#_t1"
_REVERSE_MARKS = ("r", "rev", "reverse", "reversed", "recoded", "rc")
_STATEMENT = re.compile(r"[\s.):\]、．-]+(?:\S+\s+\S+\s+\S|[\u4e00-\u9fff]{4})")
_LONGEST_NAME = 500

Family = dict[int, list[int]]  # by item number, the positions of its columns


def is_item_header(key: Instrument, cells: list[str], choice: str | None = None) -> bool:
    """Whether the row names most of the items, or else the columns that the user chose."""
    if choice and (named := _named_columns(choice)):
        return named[0] in (cell.casefold() for cell in cells)
    wanted = set(range(1, key.size + 1))
    return any(len(wanted & set(family)) > key.size / 2 for family in _families(key, cells).values())


def item_columns(key: Instrument, table: Table, choice: str | None = None) -> dict[int, int]:
    """For each item's position in the key, the position of its column. Only fillers may be absent."""
    if choice and _named_columns(choice):
        return dict(enumerate(_listed_columns(key, table, choice)))
    families = _families(key, table.header)
    name = _chosen_family(table, families, choice) if choice else _fitting_family(key, table, families)
    family = families[name]
    numbers = key.parent_items if _is_parents(key, family) else range(1, key.size + 1)
    if numbers is key.parent_items:
        log.info(f"These are the columns of {key.parent}, so the {key.label} takes its {key.size} items from them.")
    _check_complete(key, table, name, family)
    if not choice:
        _warn_of_another_name(key, name)
    found = {item: family[number] for item, number in enumerate(numbers) if number in family}
    return {item: _only_column(key, table, item, positions) for item, positions in found.items()}


def no_columns_cure(key: Instrument, rows: list[list[str]]) -> str:
    """What to add to the message when no row is a header."""
    sizes = [_run_length(family) for cells in rows for family in _families(key, cells).values()]
    found = f" The longest run of numbered columns has {max(sizes)}." if max(sizes, default=0) > 7 else ""
    return f"{found} Name them by number, as in q1 to q{key.size}, or give them in order with --items FIRST:LAST."


def _families(key: Instrument, header: list[str]) -> dict[str, Family]:
    families: dict[str, Family] = defaultdict(lambda: defaultdict(list))
    for position, cell in enumerate(header):
        for name, number in _readings(key, cell[:_LONGEST_NAME].casefold()):
            families[name][number].append(position)
    return {name: dict(family) for name, family in families.items()}


def _readings(key: Instrument, cell: str) -> Iterator[tuple[str, int]]:
    """Any number in a name may be the item's: the second in TAS1_7, the first in Q7_1."""
    for found in re.finditer(r"(?<!\d)\d{1,4}(?!\d)", cell):
        before, after = cell[: found.start()], cell[found.end() :]
        if _STATEMENT.match(after):
            yield f"{before}{NUMBER} …", int(found[0])
            return
        marks = {*_REVERSE_MARKS, *(scale.casefold() for scale in key.scale_items if scale != "total")}
        is_marked = set(re.findall(r"[^\W_]+", after)) <= marks
        yield before + NUMBER + ("" if is_marked else after), int(found[0])


def _run_length(family: Family) -> int:
    return next(number for number in range(len(family) + 1) if number + 1 not in family)


def _is_parents(key: Instrument, family: Family) -> bool:
    return key.parent is not None and _run_length(family) == bank.load_key(key.parent).size


def _lacking(key: Instrument, family: Family) -> list[int]:
    return [number for number, item in enumerate(key.items, 1) if item.scales and number not in family]


def _fitting_family(key: Instrument, table: Table, families: dict[str, Family]) -> str:
    complete = [name for name, family in families.items() if not _lacking(key, family)]
    exact = [name for name in complete if not {0, key.size + 1} & set(families[name])]
    exact = exact or [name for name in complete if _is_parents(key, families[name])]
    if len(exact) > 1:
        raise InputError(
            f"{table.path} has {len(exact)} sets of columns that fit the {key.label}: "
            f"{'; '.join(_span(table, families[name]) for name in exact)}. "
            f"Choose with {' or '.join(_flag(name) for name in exact)}."
        )
    if exact:
        return exact[0]
    # The nearest in size is the one that the user is likeliest to mean.
    name = min(families, key=lambda name: len(set(families[name]) ^ set(range(1, key.size + 1))))
    if name in complete:
        raise InputError(
            f"{table.path} has {len(families[name])} numbered columns ({_span(table, families[name])}), and the "
            f"{key.label} has {key.size} items.{_same_size(key, families[name])} "
            "If the items are among them, name those with --items FIRST:LAST."
        )
    return name


def _chosen_family(table: Table, families: dict[str, Family], choice: str) -> str:
    def plain(name: str) -> str:
        return re.sub(rf"[\s_.-]*{NUMBER}(?: …)?$|[\s_.-]+$", "", name)

    wanted = choice.strip().casefold()
    sets = [name for name, family in families.items() if len(family) > 1]
    found = [name for name in sets if name in (wanted, wanted + NUMBER)]
    found = found or [name for name in sets if plain(name) == plain(wanted)]
    if len(found) != 1:
        offer = " or ".join(_flag(name) for name in sorted(sets, key=lambda name: -len(families[name]))[:4])
        raise InputError(f"--items '{choice}' does not name one set of numbered columns in {table.path}. Try {offer}.")
    return found[0]


def _check_complete(key: Instrument, table: Table, name: str, family: Family) -> None:
    if lacking := _lacking(key, family):
        listed = ", ".join(map(str, lacking[:10])) + (" and more" if len(lacking) > 10 else "")
        raise InputError(
            f"{table.path} has {count(len(family), 'numbered column')} ({_span(table, family)}), and the "
            f"{key.label} has {key.size} items: there is no column for item {listed}.{_same_size(key, family)} "
            "Add the column, empty if the item was not asked, or give the columns in order with --items FIRST:LAST."
        )


def _only_column(key: Instrument, table: Table, item: int, positions: list[int]) -> int:
    names = {position: table.header[position] for position in positions}
    marked = [at for at, name in names.items() if re.search(rf"(?i)\d[\W_]*({'|'.join(_REVERSE_MARKS)})\W*$", name)]
    raw = [position for position in positions if position not in marked]
    raw = [at for at in raw if names[at][-1].isdigit()] or raw  # beside TAS20, TAS20_DIF is a score
    if len(positions) > 1 and len(raw) != 1:
        raise InputError(
            f"{table.path} has duplicate columns for item {item + 1}: {' and '.join(names.values())}. "
            "Rename or delete all but one."
        )
    if raw and marked:
        log.info(f"Item {item + 1} is read from {names[raw[0]]}, and its recoded copy {names[marked[0]]} is left out.")
    elif marked and not key.items[item].reverse and not key.items[item].points:
        log.warning(f"{names[marked[0]]} is marked as reversed, and the key does not reverse item {item + 1}.")
    return (raw or marked)[0]


def _named_columns(choice: str) -> list[str]:
    """The names in "FIRST:LAST" or "A,B,C"; none if the choice names a family."""
    names = [name.strip().casefold() for name in re.split("[:,]", choice)]
    return names if len(names) > 1 and NUMBER not in choice else []


def _listed_columns(key: Instrument, table: Table, choice: str) -> list[int]:
    positions: list[int] = []
    for part in choice.split(","):
        ends = [column_named(table, name, "--items") for name in part.split(":")]
        positions += range(ends[0], ends[-1] + 1)
    if len(set(positions)) != len(positions) or len(positions) != key.size:
        named = count(len(set(positions)), "different column")
        raise InputError(f"--items '{choice}' names {named}, and the {key.label} needs each of {key.size} items once.")
    return positions


def column_named(table: Table, name: str, flag: str) -> int:
    position = table.find(name)
    if position is None:
        raise InputError(f"{flag}: {table.path} has no column '{name.strip()}'.{files.suggest(name, table.header)}")
    return position


def _span(table: Table, family: Family) -> str:
    return " to ".join(table.header[family[end(family)][0]][:40] for end in (min, max))


def _flag(name: str) -> str:
    return f"--items '{name}'"


def _same_size(key: Instrument, family: Family) -> str:
    ids = [name for name in bank.builtin_ids() if name != key.id and bank.load_key(name).size == _run_length(family)]
    return f" Is it another instrument ({', '.join(ids)})?" if ids else ""


def _warn_of_another_name(key: Instrument, name: str) -> None:
    def stem(text: str) -> str:
        return re.split(r"[\W\d_]", text)[0]

    others = {stem(other) for other in bank.builtin_ids() if not stem(key.id).startswith(stem(other))}
    if key.id in bank.builtin_ids() and stem(name) in others:
        log.warning(f"The columns are named for the {stem(name).upper()}, and are scored as the {key.label}.")
