"""What each measure was worked out from. Two that have a part in common correlate by construction."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import pandas as pd

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.questionnaires.derived import RECIPES
from psymeter.dialogue.catalogue import BENCHMARKS
from psymeter.instruments.bank import builtin_ids, load_key
from psymeter.instruments.schema import Instrument

Parts = frozenset[str]
ItemsOf = Callable[[str, str, str], Parts]  # from an instrument's id, a form and a scale

_RECIPES = {(recipe.instrument, recipe.scale): recipe.parts for recipe in RECIPES}
_TOTALS = ("total", "overall")


def score_parts(scores: pd.DataFrame, items_of: ItemsOf) -> dict[str, Parts]:
    """By the `measure` column of a table of scores."""
    keys = scores.drop_duplicates("measure")
    parts = {}
    for row in keys.itertuples():
        if row.mode == "dialogue":
            own = _dialogue_parts(row.instrument, row.scale, keys)
        else:
            scales = _RECIPES.get((row.instrument, row.scale), [(row.instrument, row.scale)])
            own = set().union(*(items_of(instrument, row.form, scale) for instrument, scale in scales))
            own = own or _by_name(row.instrument, row.scale, keys)
        # A partner's rating and a self-rating on the same items are separate answers.
        rater = row.mode if row.mode in ("dialogue", "partner") else "self"
        parts[row.measure] = frozenset(f"{rater}: {part}" for part in own)
    return parts


def sheet_items(sheets: Sequence[AnswerSheet]) -> ItemsOf:
    """Items as the study's own keys word them, so that a short form meets its parent and two forms stay apart."""
    instruments = {(sheet.instrument.id, sheet.form): sheet.instrument for sheet in sheets}

    def items_of(instrument_id: str, form: str, scale: str) -> Parts:
        instrument = instruments.get((instrument_id, form))
        if instrument is None or scale not in instrument.scale_items:
            return builtin_items(instrument_id, form, scale)
        return frozenset((instrument.items[i].text or "").casefold() for i in instrument.scale_items[scale])

    return items_of


def builtin_items(instrument_id: str, form: str, scale: str) -> Parts:
    """Items by their number in the built-in key, where the wording is not at hand."""
    if instrument_id not in builtin_ids():
        return frozenset()
    return frozenset(f"{form} {item}" for item in _numbered(load_key(instrument_id), scale))


def column_parts(name: str) -> Parts:
    """For a column named after a built-in instrument or one of its scales, such as EQ-60, AEQ or tas20_DIF."""
    return _column_parts().get(_plain(name), frozenset())


def _dialogue_parts(benchmark: str, scale: str, keys: pd.DataFrame) -> set[str]:
    if benchmark not in BENCHMARKS:
        return _by_name(benchmark, scale, keys)
    scales = set(keys.loc[keys["instrument"] == benchmark, "scale"])
    return {f"{benchmark} {part}" for part in BENCHMARKS[benchmark].parts_of(scale, scales)}


def _by_name(instrument: str, scale: str, keys: pd.DataFrame) -> set[str]:
    """With no key at hand, a total is taken to hold the instrument's other scales."""
    scales = keys.loc[keys["instrument"] == instrument, "scale"] if scale in _TOTALS else [scale]
    return {f"{instrument} {own}" for own in scales}


def _numbered(key: Instrument, scale: str) -> Parts:
    numbers = key.parent_items or range(1, key.size + 1)
    return frozenset(f"{key.parent or key.id} {numbers[position]}" for position in key.scale_items.get(scale, ()))


@cache
def _column_parts() -> dict[str, Parts]:
    parts: dict[str, Parts] = defaultdict(frozenset)
    for key in map(load_key, builtin_ids()):
        for stem in {_plain(key.id), _plain(key.id).rstrip("0123456789")}:
            for scale in key.scale_items:
                parts[stem + _plain(scale)] |= _numbered(key, scale)
                parts[stem] |= _numbered(key, scale)
    # A table does not say which SQ its AEQ used.
    return dict(parts) | dict.fromkeys(("aeq", "aeqr"), parts["eq"] | parts["sq"] | parts["sqr"])


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
