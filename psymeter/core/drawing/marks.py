"""Scores as marks on rows, shared by the figures that give each subject or measure a row."""

from collections.abc import Collection, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from psymeter.core.drawing import style
from psymeter.core.wording import is_missing


def row_height(labels: Collection[str], *, roomy: bool = False) -> float:
    """In inches. Forty rows still fit on a page. `roomy` spreads a few rows out."""
    if any("\n" in label for label in labels) or (roomy and len(labels) <= 4):
        return 0.26
    return 0.19 if roomy and len(labels) <= 16 else 0.145


def draw_scores(axes: Axes, rows: Sequence[Any]) -> None:
    """Each row of the scores table at its own height, counted down from 0. An uninterpretable one is on grey."""
    for verdict, colour in style.VERDICT_COLOURS.items():
        own = [(y, row) for y, row in enumerate(rows) if row.verdict == verdict and not is_missing(row.score)]
        if own:
            lows, highs = [[getattr(row, end) for _, row in own] for end in ("ci_low", "ci_high")]
            axes.hlines([y for y, _ in own], lows, highs, color=colour, linewidth=1.4, zorder=4)
            points = [row.score for _, row in own], [y for y, _ in own]
            axes.plot(*points, zorder=5, clip_on=False, **style.verdict_mark(verdict))
    for y, row in enumerate(rows):
        if row.verdict == "uninterpretable":
            axes.axhspan(y - 0.5, y + 0.5, color="#eef0f2", linewidth=0, zorder=0)
        if is_missing(row.score):
            place: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "center", "va": "center"}
            axes.text(0.5, y, "no score", fontsize=6.5, color=style.GREY, **place)


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def add_legend(figure: Figure, handles: Sequence[Any]) -> None:
    """Beneath the figure, in as many columns as its labels leave room for. The figure grows to hold it."""
    if not handles:
        return
    widths = sorted((max(map(style.columns, h.get_label().split("\n"))) + 8 for h in handles), reverse=True)
    columns = max(n for n in range(1, len(widths) + 1) if n == 1 or sum(widths[:n]) <= 112)
    lines = -(-len(handles) // columns) * max(handle.get_label().count("\n") + 1 for handle in handles)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.16 * lines)
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, columnspacing=1.2, handletextpad=0.5)
