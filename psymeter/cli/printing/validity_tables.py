"""The tables of `validity` in the terminal, cut to the columns that fit."""

from typing import TYPE_CHECKING, Any

from psymeter.cli import layout
from psymeter.cli.layout import say
from psymeter.core.wording import NONE, coefficient, is_missing, number, sentence

if TYPE_CHECKING:
    import pandas as pd

_INDICES = ["n", "chisq", "df", "cfi", "tli", "rmsea", "srmr"]
_COLUMNS = {
    "reliability": ["scale", "n", "alpha", "alpha_low", "alpha_high", "omega", "omega_low", "omega_high"],
    "fit": ["population", *_INDICES],
    "invariance": ["level", *_INDICES, "delta_cfi", "holds"],
    "congruence": ["scale", "congruence", "against"],
    "parallel": ["component", "eigenvalue", "by_chance", "retained"],
    "loadings": ["scale", "item", "loading", "people_loading", *(f"factor_{n}" for n in range(1, 8))],
    "traits": ["pair", "r", "cross_trait_r", "margin", "converges", "discriminates"],
    "correlations": ["pair", "n", "r", "ci_low", "ci_high", "kind"],
    "distributions": ["scale", "personas", "mean", "sd", "people_mean", "people_sd", "d", "sd_ratio"],
}
_HEADINGS = {"people_loading": "people", "cross_trait_r": "other traits"} | {
    f"factor_{n}": f"F{n}" for n in range(1, 8)
}
_THREE_PLACES = {"cfi", "tli", "rmsea", "srmr", "delta_cfi"}
_NO_COEFFICIENT = {"chisq", "eigenvalue", "by_chance", "mean", "sd", "people_mean", "people_sd", "d", "sd_ratio"}
_NEEDS = {
    "invariance": "Invariance takes --people SHEET or --by COLUMN.",
    "congruence": "Congruence takes --people SHEET or --by COLUMN.",
    "traits": "No two scales here measure one trait. Give the personas a pair, such as tas20 and paq, or teq and iri.",
    "correlations": "It takes two scales.",
    "distributions": "Only a study's populations have this table. For people's scores, run: psymeter score",
}


def print_validity_table(name: str, table: "pd.DataFrame") -> None:
    if table.empty:
        layout.paragraph(_NEEDS[name])
        return
    if "x" in table:
        table = table.assign(pair=table["x"] + ", " + table["y"])
    if name == "fit":
        table = table.assign(population=table["population"] + table["group"].map(lambda group: group and f": {group}"))
        table = table.drop(columns="group")
    if name == "invariance":
        table = table.drop(columns="group")
    if name == "parallel":  # those retained, and the first that is not
        table = table[table["retained"].shift(fill_value=True).ne(False) | table["component"].fillna(1).eq(1)]
    columns = [column for column in _COLUMNS[name] if column in table]
    named = [
        c for c in ("population", "group", "instrument", "form", "mode", "against") if c in table and c not in columns
    ]
    for values, own in table.groupby(named, sort=False):
        parts = [_heading(column, str(value)) for column, value in zip(named, values, strict=True) if value]
        layout.heading(", ".join(dict.fromkeys(parts)))
        _print_rows(own.to_dict("records"), columns)
        say()


def _heading(column: str, value: str) -> str:
    if column != "against":
        return value
    return "against people" if value == "people" else f"by {value}"


def _print_rows(rows: list[dict[Any, Any]], columns: list[str]) -> None:
    shown = [columns[0], *(column for column in columns[1:] if any(_cell(column, row[column]) != NONE for row in rows))]
    lines = [[_cell(column, row[column]) for column in shown] for row in rows]
    header = [_HEADINGS.get(column, column.removeprefix("alpha_").removeprefix("omega_")) for column in shown]
    layout.print_rows(header, lines, right=range(1, len(shown)))
    concerns: dict[str, list[str]] = {}
    for row, line in zip(rows, lines, strict=True):
        if row.get("note"):
            concerns.setdefault(row["note"], []).append(line[0])
    for note, names in concerns.items():
        layout.paragraph(f"{', '.join(names)}: {sentence(note)}", lead="  - ")


def _cell(column: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str | int):
        return str(value)
    if is_missing(value):
        return NONE
    return number(value, 2) if column in _NO_COEFFICIENT else coefficient(value, 3 if column in _THREE_PLACES else 2)
