"""Which columns of an answer sheet hold which items. A sheet is scored only where one reading fits."""

import logging
import re
from collections.abc import Sequence

from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.instruments import bank
from psymeter.instruments.people import choice as listing
from psymeter.instruments.people.families import ANY_WORDS, NUMBER, Family, find_families, numbered_within_scales
from psymeter.instruments.people.readings import (
    MOST_EXTRA,
    Reading,
    Sheet,
    fits_exactly,
    has_reverse_mark,
    is_parents,
    list_readings,
)
from psymeter.instruments.schema import Instrument

log = logging.getLogger(__name__)

MIN_ROWS_TO_DROP_A_CHECK = 20
HOW_TO_LIST = "List the items' columns in the published order, by name or position: --items FIRST:LAST or A:F,H:U."

Worded = dict[int, list[int]]  # by item, the columns whose question is its wording


def item_columns(sheet: Sheet, worded: Worded, choice: str | None = None) -> dict[int, int]:
    """For each item's position in the key, the position of its column. Only fillers may be absent."""
    if choice and listing.is_list(choice):
        columns = dict(enumerate(listing.listed_columns(sheet.key, sheet.table, choice)))
    elif choice:
        columns = _chosen_family(sheet, choice).columns
    else:
        columns = (_by_wording(sheet, worded) or _by_names(sheet, worded)).columns
    if misfit := _against_wording(sheet, columns, worded):
        if not choice:
            raise InputError(f"{sheet.table.path}: {misfit} {HOW_TO_LIST}")
        log.warning(f"{misfit} Check --items.")
    log.info(f"Items are read from the columns {sheet.span(list(columns.values()))}".removesuffix(".") + ".")
    for item, position in columns.items():
        keyed = sheet.key.items[item]
        if has_reverse_mark(sheet.table.header[position]) and not keyed.reverse and not keyed.points:
            log.warning(f"{sheet.name(position)} is marked as reversed, and the key does not reverse item {item + 1}.")
    return columns


def _by_wording(sheet: Sheet, worded: Worded) -> Reading | None:
    """The wording outranks any number, since it is what people answered."""
    scored = [item for item, keyed in enumerate(sheet.key.items) if keyed.scales]
    if any(len(worded.get(item, ())) != 1 for item in scored):
        return None
    log.info("The items are recognised by their wording.")
    return Reading({item: positions[0] for item, positions in sorted(worded.items())}, "", "")


def _by_names(sheet: Sheet, worded: Worded) -> Reading:
    key, families = sheet.key, _candidates(sheet, worded)
    own = [family for family in families if family.is_named_for(key)]
    near = [family for family in families if len(family.columns) >= key.size - 1 or not family.lacking(key)]
    meant = [family for family in families if not (own and family.other_instrument(key))]
    exact = [family for family in meant if fits_exactly(key, family)]
    exact = exact or [family for family in meant if is_parents(key, family)]
    if own and not any(family in exact for family in own):
        if len(near) == 1 and (reading := _without_checks(sheet, own[0])):
            return reading
        raise _undecided(sheet, [family for family in exact if family.is_nameless], own)
    rivals = [] if own else [family for family in near if family not in exact and _rivals(key, family, exact)]
    if len(exact) == 1 and not rivals and not exact[0].other_instrument(key):
        return _in_one_order(sheet, exact[0])
    raise _undecided(sheet, exact, rivals if exact else meant)


def _candidates(sheet: Sheet, worded: Worded) -> list[Family]:
    """By the numbers in the columns' names or, where those do not fit, by the numbers in the questions' text."""
    key = sheet.key
    families = sheet.families
    if not any(fits_exactly(key, family) or is_parents(key, family) for family in families):
        families = [family for family in find_families(key, sheet.questions) if fits_exactly(key, family)] or families
    families = [family for family in families if len(family.columns) > key.size / 2 or not family.lacking(key)]
    if len(worded) > key.size / 2:
        asked = {position for positions in worded.values() for position in positions}
        families = [family for family in families if asked.intersection(family.positions)]
    return list(filter(sheet.could_be_items, families)) or families


def _without_checks(sheet: Sheet, family: Family) -> Reading | None:
    """For the sheet's only set of columns, which bears the instrument's name: enough people show which is no item."""
    reading = sheet.without_extras(family)
    if not reading or len(sheet.table.rows) < MIN_ROWS_TO_DROP_A_CHECK or family.run_length != len(family.columns):
        return None
    log.warning(f"There are more columns than items. The scores are right if {reading.condition}.")
    return reading


def _rivals(key: Instrument, family: Family, exact: Sequence[Family]) -> bool:
    """Whether it may be the instrument, with an item lost or a check added, although another set fits exactly."""
    is_apart = not any(set(family.positions) & set(other.positions) for other in exact)
    return len(family.columns) <= key.size + MOST_EXTRA and is_apart and not family.other_instrument(key)


def _in_one_order(sheet: Sheet, family: Family) -> Reading:
    """Survey tools number a grid's rows as they were created, and export them as they were shown."""
    reading = sheet.by_number(family, "the numbers in the columns' names are the items'")
    taken = list(reading.columns.values())
    questions = [question if position in taken else "" for position, question in enumerate(sheet.questions)]
    shown = [other for other in find_families(sheet.key, questions) if fits_exactly(sheet.key, other)]
    others = [sheet.by_number(other, "the numbers in the questions' text are the items'") for other in shown]
    if not shown and any(questions) and not sheet.table.column_labels and len(taken) == sheet.key.size:
        others = [sheet.in_order(sorted(taken), "the items stand in the published order, whatever their names")]
    if is_parents(sheet.key, family):
        log.info(f"These are the columns of {sheet.key.parent}, so the {sheet.key.label} takes its items from them.")
    elif all(other.columns != reading.columns for other in others) and others:
        raise InputError(
            f"{sheet.table.path}: the columns' names and their order disagree, as they do when a survey's rows were "
            f"moved. Compare them with the questionnaire, and choose:{list_readings([*others, reading])}"
        )
    for item, position in reading.columns.items():
        copies = next(positions for positions in family.columns.values() if position in positions)
        if recoded := [sheet.name(at) for at in copies if at != position and has_reverse_mark(sheet.name(at))]:
            log.info(f"Item {item + 1} is read from {sheet.name(position)}, and its recoded {recoded[0]} is left out.")
    return reading


def _undecided(sheet: Sheet, exact: list[Family], inexact: list[Family]) -> InputError:
    key = sheet.key
    # The nearest in size is the one that the user is likeliest to mean.
    inexact = sorted(inexact, key=lambda family: abs(len(family.columns) - key.size))[:3]
    readings = [sheet.by_number(family) for family in exact if not family.other_instrument(key)]
    readings += filter(None, (_repaired(sheet, family) for family in inexact))
    if within := numbered_within_scales(key, sheet.families):
        condition = "each scale's columns count its items in the published order"
        readings.append(sheet.in_order([within[item] for item in range(key.size)], condition))
    found = " ".join(_describe(sheet, family) for family in (*exact, *inexact))
    choices = f" Choose:{list_readings(readings)}\nOr: " if readings else " "
    return InputError(
        f"{sheet.table.path} does not settle which columns are the {key.size} items of the {key.label}. {found}".strip()
        + choices
        + HOW_TO_LIST
    )


def _repaired(sheet: Sheet, family: Family) -> Reading | None:
    if family.other_instrument(sheet.key):
        return None
    if len(family.positions) == len(family.columns) == sheet.key.size:
        condition = f"{sheet.span(family.positions)} stand in the published order, whatever their numbers"
        return sheet.in_order(family.positions, condition)
    return sheet.without_extras(family)


def _describe(sheet: Sheet, family: Family) -> str:
    key = sheet.key
    text = f"It has {count(len(family.columns), 'numbered column')} ({sheet.span(family.positions)})"
    if other := family.other_instrument(key):
        return f"{text}, named for the {other}."
    if is_parents(key, family) or fits_exactly(key, family):
        return f"{text}."
    ids = [name for name in bank.builtin_ids() if name != key.id and bank.load_key(name).size == family.run_length]
    question = f" Is it another instrument ({', '.join(ids)})?" if ids else ""
    if lacking := family.lacking(key):
        listed = ", ".join(map(str, lacking[:10])) + (" and more" if len(lacking) > 10 else "")
        return f"{text}, and no column for item {listed}: add an empty one if the item was not asked.{question}"
    return f"{text}, and the extra ones may stand anywhere among them.{question}"


def _against_wording(sheet: Sheet, columns: dict[int, int], worded: Worded) -> str:
    asks = {position: item for item, positions in worded.items() for position in positions}
    for item, position in columns.items():
        if asks.get(position, item) != item:
            return f"{sheet.name(position)} would be item {item + 1}, and has the wording of item {asks[position] + 1}."
    return ""


def _chosen_family(sheet: Sheet, choice: str) -> Reading:
    def plain(name: str) -> str:
        return re.sub(rf"[\s_.\[-]*{NUMBER}(?:{ANY_WORDS})?$|[\s_.-]+$|\[sq{NUMBER}$", "", name)

    key, wanted = sheet.key, choice.strip().casefold()
    sets = [family for family in sheet.families if len(family.columns) > 1]
    found = [family for family in sets if family.name in (wanted, wanted + NUMBER)]
    found = found or [family for family in sets if plain(family.name) == plain(wanted)]
    found = [family for family in found if not family.lacking(key)] or found
    if len(found) != 1:
        offer = list_readings([sheet.by_number(family) for family in sets if fits_exactly(key, family)])
        raise InputError(
            f"--items '{choice}' does not name one set of numbered columns in {sheet.table.path}. {HOW_TO_LIST}{offer}"
        )
    if not is_parents(key, found[0]) and not fits_exactly(key, found[0]):
        if found[0].lacking(key):
            raise _undecided(sheet, [], found)
        other = sheet.without_extras(found[0])
        if other and other.columns != sheet.by_number(found[0]).columns:
            raise _undecided(sheet, [], found)
        log.warning(f"{_describe(sheet, found[0])} Those numbered 1 to {key.size} are taken.")
    return sheet.by_number(found[0])
