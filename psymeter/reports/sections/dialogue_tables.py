"""The tables and figures that every benchmark's pages share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from psymeter.analysis.verdicts import OK, SEVERITY
from psymeter.core.blocks import Block, Cell, Collapsible, Figure, Table, as_cell
from psymeter.core.drawing.grid import Grid, draw_grid
from psymeter.core.tables import INTERVAL, Record, chunks, part, table, verdict_cell
from psymeter.core.wording import NONE, VERDICT_KEY, interval, is_missing, listed, number, percent
from psymeter.dialogue.benchmark import OWN_PROMPTS
from psymeter.reports.figures.dialogue import Strip, draw_profiles
from psymeter.reports.sections.dialogue_view import Setting
from psymeter.reports.sections.tables import missing_interval_note
from psymeter.reports.view import FEW_SUBJECTS, Row

MOST_COLUMNS = 7
PRINTED_SUBJECTS = 12  # with more, the PDF has the totals and the figures, and the HTML the finer tables
GRID_ROWS = 48
EVIDENCE = "Evidence"
KEY = f"Brackets hold {INTERVAL}s over cases. {VERDICT_KEY}."
GRID_KEY = "▲ marks caution, ✕ on grey is uninterpretable, and a dash has no value."
# Sentences of a row's reasons that weigh nothing, and that the pages say once.
_NOTES = (OWN_PROMPTS.text, "Higher is not", "With one judge's", "The judges gave", "The rater is", "The absolution")


class Line(NamedTuple):
    """One thing said of each subject: a row of a table if the subjects are few, and else a column."""

    group: str
    label: str
    cells: Mapping[str, str | Cell]  # by subject


def estimate_cell(row: Row, digits: int = 1, verdict: str | None = None) -> Cell:
    detail = "" if is_missing(row.ci_low) else interval(row.ci_low, row.ci_high, digits)
    return Cell(number(row.score, digits), row.verdict if verdict is None else verdict, detail)


def score_line(group: str, label: str, rows: Mapping[str, Row], digits: int = 1) -> Line:
    return Line(group, label, {subject: estimate_cell(row, digits) for subject, row in rows.items()})


def count_line(group: str, label: str, rows: Mapping[str, Row]) -> Line:
    cells = {}
    for subject, row in rows.items():
        cell = estimate_cell(row)
        text = cell.text if is_missing(row.score) else f"{row.score:,.0f}/{row.runs:,.0f}"
        cells[subject] = Cell(text, cell.verdict, cell.detail)
    return Line(group, label, cells)


def coverage_lines(setting: Setting, rows: Mapping[str, Row]) -> list[Line]:
    planned = {result.subject: len(setting.cases_of(result)) for result in setting.results}
    return [
        Line(EVIDENCE, "Cases scored", {s: f"{row.runs:,.0f}/{planned[s]:,}" for s, row in rows.items()}),
        Line(EVIDENCE, "Coverage", {subject: percent(row.coverage) for subject, row in rows.items()}),
    ]


def strip_lines(strips: Iterable[Strip]) -> list[Line]:
    return [score_line(*strip) for strip in strips]


def matrix(
    names: Mapping[str, str], caption: str, lines: Sequence[Line], *notes: str, titles_need_group: bool = False
) -> list[Table]:
    """Subjects across if they are few, and else down the side, in as many tables as the lines need."""
    slug = caption.partition(".")[0]
    if len(names) <= FEW_SUBJECTS:
        records = [{" ": line.group, "Measure": line.label} | _across(names, line.cells) for line in lines]
        return [table(slug, f"{caption}.", records, *notes)]
    # Lines that are titled by their group are read side by side, so they stay in one table.
    sets = [list(own) for _, own in groupby(lines, key=lambda line: line.group if titles_need_group else id(line))]
    most = max(1, MOST_COLUMNS // max(map(len, sets), default=1))
    parts, tables = [[line for own in some for line in own] for some in chunks(sets, most)], []
    for index, own in enumerate(parts):
        titles = [f"{line.group}: {line.label}" if titles_need_group else line.label for line in own]
        down: list[Record] = [
            {"Subject": name} | {f"{t} ": line.cells.get(subject, "") for t, line in zip(titles, own, strict=True)}
            for subject, name in names.items()
        ]
        tables.append(table(slug, f"{caption}{part(index, parts)}.", down, *notes))
    return tables


def score_tables(
    setting: Setting, totals: Sequence[Line], details: Sequence[Line], what: str, note: str
) -> list[Block]:
    """`what` names the details, which get tables of their own where the subjects are many."""
    notes = note, KEY, missing_interval_note(setting.rows)
    if setting.is_few:
        evidence = [line for line in totals if line.group == EVIDENCE]
        lines = [*(line for line in totals if line not in evidence), *details, *evidence]
        return [*matrix(setting.names, f"{setting.title} scores", lines, *notes)]
    finer = matrix(setting.names, f"{setting.title}: {what}", details, KEY)
    return [
        *matrix(setting.names, f"{setting.title} scores", totals, *notes),
        *unless_many(setting.names, f"{what.capitalize()} in numbers", finer),
    ]


def unless_many(names: Mapping[str, str], title: str, tables: Sequence[Block]) -> list[Block]:
    """Tables that a figure also shows."""
    return [Collapsible(title, tables, in_pdf=len(names) <= PRINTED_SUBJECTS)]


def profile_figures(setting: Setting, what: str, strips: Sequence[Strip], axis: str) -> list[Block]:
    """Scores from 0 to 100, as marks for a few subjects and as a grid for many."""
    if all(is_missing(row.score) for strip in strips for row in strip.rows.values()):
        return []
    caption = f"{setting.title}: {what}"
    if setting.is_few:
        alt = f"Each subject's scores on {what}. A table has the numbers."
        draw = partial(draw_profiles, strips, setting.labels, axis)
        return [Figure(caption, f"{caption}. Marks are scores and bars are {INTERVAL}s.", alt, draw)]

    def cell(subject: str, column: int) -> tuple[float | None, str]:
        row = strips[column].rows.get(subject)
        return (row.score, row.verdict) if row else (None, OK)

    return subject_grids(setting, caption, f"{axis}.", [strip[:2] for strip in strips], cell)


def subject_grids(
    setting: Setting,
    caption: str,
    meaning: str,
    columns: Sequence[tuple[str, str]],
    cell: Callable[[str, int], tuple[float | None, str]],
) -> list[Block]:
    """A row for each subject. `cell` gives the value and verdict in a column, which has a group and a label."""
    parts = chunks(list(setting.labels), GRID_ROWS)
    return [
        grid_figure(
            f"{caption}{part(index, parts)}",
            meaning,
            Grid([setting.labels[s] for s in own], columns, [[cell(s, c) for c in range(len(columns))] for s in own]),
        )
        for index, own in enumerate(parts)
    ]


def grid_figure(caption: str, meaning: str, grid: Grid) -> Figure:
    is_marked = any(verdict != OK or is_missing(value) for row in grid.cells for value, verdict in row)
    text = f"{caption}. {meaning}" + f" {GRID_KEY}" * is_marked
    return Figure(caption, text, f"A shaded grid of numbers. {caption}.", partial(draw_grid, grid))


def reasons_table(title: str, names: Mapping[str, str], rows: Sequence[Row], name_of: Callable[[Row], str]) -> Table:
    """Why scores are empty or fall short of ok. Reasons that differ only in their numbers are given once."""
    is_few = len(names) <= FEW_SUBJECTS
    alike: dict[tuple[str, str], list[tuple[Row, str]]] = {}
    for row in sorted((row for row in rows if row.verdict != OK), key=lambda row: -SEVERITY.index(row.verdict)):
        for reason in weighty_reasons(row):
            alike.setdefault((row.verdict, re.sub(r"-?\d[\d.,]*%?( cases?)?", "", reason)), []).append((row, reason))
    merged: dict[tuple[str, str, str], list[str]] = {}
    for (verdict, _), found in alike.items():
        for subjects, scales in _whose(found, name_of, is_few):
            whose = "all" if len(subjects) == len(names) else listed((names[s] for s in subjects), most=4)
            which = "all" if set(scales) == set(map(name_of, rows)) else listed(scales, most=3)
            own = [(row, reason) for row, reason in found if row.subject in subjects]
            row, reason = own[0]
            if len({text for _, text in own}) > 1:
                example = [names[row.subject]] * (len(subjects) > 1) + [name_of(row)] * (len(scales) > 1)
                reason = f"For example ({', '.join(example)}): {reason}" if example else reason
            merged.setdefault((verdict, whose * (len(names) > 1), which), []).append(reason)
    records: list[Record] = [
        {"Verdict": verdict_cell(verdict), "Subjects": whose, "Scores": which, "Reason": " ".join(reasons)}
        for (verdict, whose, which), reasons in merged.items()
    ]
    note = (
        "" if is_few else "A reason bears on some of these scores of each subject. “psymeter scores” gives every row's."
    )
    return table(f"{title} reasons", f"{title}: the reasons for the verdicts.", records, note)


def setting_reasons(setting: Setting) -> Table:
    return reasons_table(setting.title, setting.names, setting.rows, _scale_name)


def weighty_reasons(row: Row) -> list[str]:
    """The gravest first."""
    return [reason for reason in re.split(r"(?<=\.) ", row.reasons) if reason and not reason.startswith(_NOTES)]


def _scale_name(row: Row) -> str:
    return "overall" if row.scale == "overall" else row.label.partition(" ")[2].replace("final emotion, ", "")


def _whose(
    found: Sequence[tuple[Row, str]], name_of: Callable[[Row], str], is_few: bool
) -> list[tuple[list[str], list[str]]]:
    """Subjects with their scales. A few subjects share an entry only where the scales are the same."""
    scales: dict[str, list[str]] = {}
    for row, _ in found:
        scales.setdefault(row.subject, []).append(name_of(row))
    if not is_few:
        return [(list(scales), list(dict.fromkeys(name_of(row) for row, _ in found)))]
    subjects: dict[tuple[str, ...], list[str]] = {}
    for subject, own in scales.items():
        subjects.setdefault(tuple(own), []).append(subject)
    return [(own, list(which)) for which, own in subjects.items()]


def _across(names: Mapping[str, str], cells: Mapping[str, str | Cell]) -> dict[str, str | Cell]:
    """Trailing spaces keep the columns apart, whatever the subjects are named."""
    if len(names) == FEW_SUBJECTS:
        return {f"{name} ": cells.get(subject, "") for subject, name in names.items()}
    record: dict[str, str | Cell] = {}
    for position, (subject, name) in enumerate(names.items(), 2):
        cell = as_cell(cells.get(subject, ""))
        record[f"{name} " if len(names) > 1 else "Score"] = Cell(cell.text, cell.verdict)
        record[INTERVAL + " " * position] = cell.detail or NONE * bool(cell.verdict)
        if len(names) == 1:
            record["Verdict"] = cell.verdict
    return record
