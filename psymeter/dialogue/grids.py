"""Shaded grids for a benchmark's own blocks. This loads matplotlib, so import it only when blocks are asked for."""

from collections.abc import Callable, Sequence
from functools import partial

from psymeter.core.blocks import Block, Figure
from psymeter.core.drawing.grid import Grid, draw_grid
from psymeter.core.scores import OK
from psymeter.core.tables import chunks, part
from psymeter.core.wording import is_missing
from psymeter.dialogue.view import BenchmarkView

GRID_ROWS, GRID_COLUMNS = 48, 24  # that fit on a page
GRID_KEY = "▲ marks caution, ✕ on grey is uninterpretable, and a dash has no value."

GridCell = tuple[float | None, str]  # a value from 0 to 100, and its verdict


def subject_grids(
    view: BenchmarkView,
    caption: str,
    meaning: str,
    columns: Sequence[tuple[str, str]],
    cell: Callable[[str, int], GridCell],
) -> list[Block]:
    """A row for each subject. A column has a group and a label, and `cell` takes a subject and a column's position."""
    parts = chunks(list(view.labels), GRID_ROWS)
    return [
        grid_figure(
            f"{caption}{part(index, parts)}",
            meaning,
            Grid([view.labels[s] for s in own], columns, [[cell(s, c) for c in range(len(columns))] for s in own]),
        )
        for index, own in enumerate(parts)
    ]


def grid_figure(caption: str, meaning: str, grid: Grid) -> Figure:
    is_marked = any(verdict != OK or is_missing(value) for row in grid.cells for value, verdict in row)
    text = f"{caption}. {meaning} {GRID_KEY}" if is_marked else f"{caption}. {meaning}"
    return Figure(caption, text, f"A shaded grid of numbers. {caption}.", partial(draw_grid, grid))
