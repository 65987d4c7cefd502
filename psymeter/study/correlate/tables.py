"""A user's table, long or wide, as the values of named measures."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.files.tables import MISSING_WORDS, FileTable, parse_number, read_table
from psymeter.study.correlate.model_names import some
from psymeter.study.correlate.options import InputOptions
from psymeter.study.correlate.overlap import column_parts
from psymeter.study.correlate.scores import TEXT_COLUMNS, scores_source
from psymeter.study.correlate.sources import QUALIFIERS, VALUE_COLUMNS, Source, Variable, qualified
from psymeter.study.correlate.suspects import likely_codes, names_a_summary

MODEL_COLUMNS = ("model", "model_name", "model name", "model_id", "models")
METRIC_COLUMNS = ("metric", "measure", "variable", "scale")
NUMBER_COLUMNS = ("value", "score")
SETTING_COLUMNS = ("benchmark", "instrument", *QUALIFIERS)
PROMPT_COLUMNS = (
    *("subject", "persona", "persona_index", "persona_id"),
    *("prompt", "prompt_index", "prompt_id", "system_prompt", "condition"),
)

# Matched against a column's name in lower case, with "_" between its words.
_LABEL = re.compile(
    r"(run|temp|temperature|seed|persona|prompt|subject|condition|trial|rep|repeat|repetition|replicate|iteration|row"
    r"|sample|case|instruction)(_?(index|idx|no|num|number))?"
    r"|(.*_)?(id|seed)|index|idx|runs|n_runs|top_[pk]|max_tokens|ci_(low|high).*|unnamed_\d+"
)
_STARTS_AS_NUMBER = re.compile(r"[-+−<>~≈$€£]?\s?[.,]?\d")


def open_table(path: Path, *, encoding: str, sheet: str | None) -> FileTable:
    return read_table(path, is_header=_is_header, encoding=encoding, sheet=sheet, expected="a 'model' column")


def frame_table(frame: pd.DataFrame, name: str) -> FileTable:
    """A data frame as text, so that it is read by the same rules as a file."""
    frame = frame.reset_index() if any(frame.index.names) else frame
    header = [str(column).strip() for column in frame.columns]
    if not _is_header(header):
        raise InputError(f"{name} needs a 'model' column and a measure. Its columns are: {some(header)}.")
    rows = [["" if pd.isna(cell) else str(cell).strip() for cell in row] for row in frame.to_numpy(object).tolist()]
    return FileTable(Path(name), header, rows, list(range(1, len(rows) + 1)), is_typed=True)


def table_source(table: FileTable, name: str, options: InputOptions) -> Source:
    warnings: list[str] = []
    table = _model_rows(table, warnings)
    if all(table.find(column) is not None for column in ("instrument", "scale", "score", "verdict")):
        source = scores_source(_scores(table, warnings), name, keep_uninterpretable=options.keep_uninterpretable)
        return replace(source, warnings=[*warnings, *source.warnings])
    prompt = _prompt_column(table, options.by)
    metric, number = table.find(*METRIC_COLUMNS), table.find(*NUMBER_COLUMNS)
    settings = [position for position in map(table.find, SETTING_COLUMNS) if position is not None]
    table = _without_codes(table, options.missing, [table.find(*MODEL_COLUMNS), prompt, *settings])
    # A column of numbers called "scale" or "measure" is a measure itself.
    if metric is None or number is None or None not in map(parse_number, table.column(metric)):
        columns = _measure_columns(table, [table.find(*MODEL_COLUMNS), prompt, *settings], warnings)
        stretches = [([table.header[position]] * len(table.rows), position) for position in columns]
    else:
        columns, stretches = [metric, number], [(_metric_names(table, metric, number), number)]
    cases = pd.DataFrame({"model": _cells(table, *MODEL_COLUMNS), "prompt": "", "weight": 1.0})
    cases = cases if prompt is None else cases.assign(prompt=table.column(prompt))
    cases = cases.assign(**{table.header[position].casefold(): table.column(position) for position in settings})
    pieces = []
    for names, position in stretches:
        numbers = _numbers(table, position, warnings)
        warnings += likely_codes(table, position, numbers, names)
        pieces.append(cases.assign(base=names, value=numbers))
    if not any(piece["value"].notna().any() for piece in pieces):
        raise InputError(
            f"{table.path} holds no measure. Give it a column of plain numbers for each measure, or the columns "
            f"'metric' and 'value'. {' '.join(warnings)}".strip()
        )
    values, variables = _named(pd.concat(pieces).dropna(subset="value"))
    unused = [own for own in table.header if own and own.casefold() not in MODEL_COLUMNS]
    unused = [own for own in unused if own not in {table.header[position] for position in columns}]
    notes = [f"{name}: not taken as measures: {some(unused)}."] if unused else []
    return Source(name, values, variables, notes=notes, warnings=warnings)


def _is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(cell.casefold() in MODEL_COLUMNS for cell in cells)


def _cells(table: FileTable, *names: str) -> list[str]:
    position = table.find(*names)
    return [""] * len(table.rows) if position is None else table.column(position)


def _model_rows(table: FileTable, warnings: list[str]) -> FileTable:
    """Without the rows that are no model's: footnotes and a spreadsheet's summaries."""
    kept, summaries = [], []
    for row, (model, cells) in enumerate(zip(_cells(table, *MODEL_COLUMNS), table.rows, strict=True)):
        if names_a_summary(model or cells[0]):
            summaries.append(f"row {table.row_numbers[row]} ({model or cells[0]})")
        elif model and sum(map(bool, cells)) > 1:
            kept.append(row)
        elif not model and any(map(_STARTS_AS_NUMBER.match, cells)):
            raise InputError(f"{table.path}, row {table.row_numbers[row]} names no model. Fill it in on every row.")
    if summaries:
        warnings.append(f"{table.path}: left out as a summary of other rows: {some(summaries)}.")
    return table.select(kept)


def _without_codes(table: FileTable, codes: Sequence[str], labels: Sequence[int | None]) -> FileTable:
    """Empty the cells that hold one of the user's codes for no value, outside the columns that label rows."""
    if not codes:
        return table
    words, numbers = {code.casefold() for code in codes}, set(map(parse_number, codes)) - {None}
    coded = {cell for row in table.rows for cell in row if cell.casefold() in words or parse_number(cell) in numbers}
    rows = [["" if cell in coded and at not in labels else cell for at, cell in enumerate(row)] for row in table.rows]
    return replace(table, rows=rows)


def _prompt_column(table: FileTable, by: str | None) -> int | None:
    """The column named, or else the first of the usual ones that tells rows of one model apart."""
    if by is not None:
        position = table.find(by)
        if position is None:
            raise InputError(f"{table.path} has no column '{by}'.{files.suggest(by, table.header)}")
        return position
    models = _cells(table, *MODEL_COLUMNS)
    positions = {_snake(own): position for position, own in enumerate(table.header)}
    usual = (positions[name] for name in PROMPT_COLUMNS if name in positions)
    return next((p for p in usual if len(set(zip(models, table.column(p), strict=True))) > len(set(models))), None)


def _measure_columns(table: FileTable, labels: Sequence[int | None], warnings: list[str]) -> list[int]:
    columns = []
    for position, name in enumerate(table.header):
        if position in labels or _LABEL.fullmatch(_snake(name)):
            continue
        filled = [cell for cell in table.column(position) if cell.casefold() not in MISSING_WORDS]
        numbers = sum(value is not None and not math.isnan(value) for value in _parsed(table, position))
        if not name:
            if numbers and position:  # the first is the row number that R and pandas write
                warnings.append(f"{table.path}: column {position + 1} has numbers but no name, and is left out.")
        elif numbers and numbers >= len(filled) / 2:
            table.find(name)  # refuses two columns of one name
            columns.append(position)
        elif numbers or (filled and all(map(_STARTS_AS_NUMBER.match, filled)) and "date" not in name.casefold()):
            word = table.column(position)[_parsed(table, position).index(None)]
            warnings.append(f"{table.path}: column '{name}' is left out, as most cells are no plain number ('{word}').")
    return columns


def _parsed(table: FileTable, position: int) -> list[float | None]:
    cells = table.column(position)
    if all(cell.endswith("%") or not _STARTS_AS_NUMBER.match(cell) for cell in cells):
        if not any(cell.endswith("%") for cell in cells):
            return table.numbers(position)
        rows = [[*row[:position], row[position].removesuffix("%").rstrip(), *row[position + 1 :]] for row in table.rows]
        table = replace(table, rows=rows)
    return table.numbers(position)


def _numbers(table: FileTable, position: int, warnings: list[str]) -> list[float]:
    values = _parsed(table, position)
    strays = [row for row, value in enumerate(values) if value is None]
    if strays:
        others = f", like {count(len(strays) - 1, 'other cell')} of that column" if len(strays) > 1 else ""
        cell = table.rows[strays[0]][position]
        warnings.append(f"{table.place(strays[0], position)}: '{cell}' is no number, and is taken as missing{others}.")
    return [math.nan if value is None else value for value in values]


def _metric_names(table: FileTable, metric: int, number: int) -> list[str]:
    """Names that differ only in letter case are one metric, under its commonest spelling."""
    names = table.column(metric)
    for row, name in enumerate(names):
        if not name and table.rows[row][number]:
            raise InputError(f"{table.place(row, metric)} is empty. Name the metric on every row.")
    spellings = {name.casefold(): name for name, _ in reversed(Counter(names).most_common())}
    return [spellings[name.casefold()] for name in names]


def _named(values: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Variable]]:
    """One name under two benchmarks, judges or the like is two measures."""
    settings = [column for column in SETTING_COLUMNS if column in values]
    keys = values[["base", *settings]].drop_duplicates()
    own_settings = [{column: row[column] for column in settings} for row in keys.to_dict("records")]
    keys["measure"] = qualified(list(keys["base"]), own_settings)
    variables = {row.measure: Variable(row.measure, parts=column_parts(row.base)) for row in keys.itertuples()}
    return values.merge(keys, on=["base", *settings])[VALUE_COLUMNS], variables


def _scores(table: FileTable, warnings: list[str]) -> pd.DataFrame:
    """The table that `psymeter scores` prints."""
    scores = pd.DataFrame({column: _cells(table, column) for column in TEXT_COLUMNS})
    position = table.find("score")
    assert position is not None
    return scores.assign(model=_cells(table, *MODEL_COLUMNS), score=_numbers(table, position, warnings))


def _snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")
