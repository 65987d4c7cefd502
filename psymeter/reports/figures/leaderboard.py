"""The subjects in order on each measure, with their intervals and the ranks that those allow."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from psymeter.reports.figures import style
from psymeter.reports.figures.marks import add_legend, draw_scores, name_rows, row_height
from psymeter.reports.ranking import Standing
from psymeter.reports.wording import is_missing

COLUMNS = 2
PANEL_MARGIN = 0.5  # inches, for a title and an axis


def panel_height(subjects: int) -> float:
    return PANEL_MARGIN + min(row_height(subjects), 0.155) * subjects


def draw_leaderboard(boards: Sequence[tuple[str, Sequence[Standing]]], labels: Mapping[str, str]) -> Figure:
    columns, subjects = min(COLUMNS, len(boards)), max(len(board) for _, board in boards)
    lines = -(-len(boards) // columns)
    figure = style.new_figure(lines * panel_height(subjects))
    panels = figure.subplots(lines, columns, squeeze=False).ravel()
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
    low, high = rows[0].scale_min, rows[0].scale_max
    if not (is_missing(low) or is_missing(high)) and low < high:
        axes.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
    axes.set_ylim(lines - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
