"""The subjects in order on each measure, with their intervals and the ranks that those allow."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from psymeter.core.drawing import style
from psymeter.core.drawing.marks import add_legend, draw_scores, name_rows, row_height
from psymeter.core.wording import is_missing
from psymeter.reports.ranking import Standing
from psymeter.reports.view import Row

COLUMNS = 2
LEAST_SPAN = 0.25  # of a scale: a closer view would make small differences look large
PANEL_MARGIN = 0.5  # inches, for a title and an axis


def panel_height(subjects: int, labels: Mapping[str, str]) -> float:
    return PANEL_MARGIN + row_height(labels.values()) * subjects


def draw_leaderboard(boards: Sequence[tuple[str, Sequence[Standing]]], labels: Mapping[str, str]) -> Figure:
    columns, subjects = min(COLUMNS, len(boards)), max(len(board) for _, board in boards)
    lines = -(-len(boards) // columns)
    figure = style.new_figure(lines * panel_height(subjects, labels))
    panels = figure.subplots(lines, columns, squeeze=False, gridspec_kw={"wspace": 0.06}).ravel()
    for axes, (title, board) in zip(panels, boards, strict=False):
        _draw_board(axes, board, labels, subjects)
        # Set against the right edge, a long title runs over the names and never off the page.
        axes.set_title(style.wrap(title, 88 // columns), loc="right", fontsize=7.5)
    for spare in panels[len(boards) :]:
        spare.remove()
    add_legend(figure, style.verdict_handles(standing.row.verdict for _, board in boards for standing in board))
    return figure


def _draw_board(axes: Axes, board: Sequence[Standing], labels: Mapping[str, str], lines: int) -> None:
    rows = [standing.row for standing in board]
    draw_scores(axes, rows)
    name_rows(axes, [labels[row.subject] for row in rows])
    for y, standing in enumerate(board):
        axes.text(1.04, y, standing.rank, transform=axes.get_yaxis_transform(), va="center", fontsize=7)
    axes.set_xlim(*_limits(rows))
    axes.set_ylim(lines - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")


def _limits(rows: Sequence[Row]) -> tuple[float, float]:
    values = [value for row in rows for value in (row.score, row.ci_low, row.ci_high) if not is_missing(value)]
    low, high, floor, ceiling = min(values), max(values), rows[0].scale_min, rows[0].scale_max
    lacking = LEAST_SPAN * (ceiling - floor) - (high - low)
    if lacking > 0:
        low, high = min(low, max(floor, low - lacking / 2)), max(high, min(ceiling, high + lacking / 2))
    margin = 0.06 * (high - low) or 0.5
    return low - margin, high + margin
