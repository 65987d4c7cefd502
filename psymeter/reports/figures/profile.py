"""Every headline score at once, each as its place between the ends of its own scale."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from psymeter.core.blocks import VERDICT_MARKS
from psymeter.core.drawing import style
from psymeter.core.drawing.marks import add_legend, name_rows, row_height
from psymeter.core.wording import is_missing, number
from psymeter.reports.ranking import is_usable
from psymeter.reports.view import Row
from psymeter.reports.wording import digits_for

AXIS = "Place between the lowest and the highest possible score (%)"
PEOPLE_MARK: dict[str, Any] = {"marker": "|", "markersize": 11, "markeredgewidth": 1.2, "color": style.INK, "ls": ""}


def draw_profile(
    measures: Mapping[str, Sequence[Row]], people: Mapping[str, Sequence[float]], labels: Mapping[str, str]
) -> Figure:
    """A row for each measure and a colour for each subject. `people` has the means of each measure's norm groups."""
    figure = style.new_figure(0.5 + len(measures) * (0.13 + 0.055 * len(labels)))
    axes = figure.subplots()
    colours = dict(zip(labels, style.PALETTE, strict=False))
    offsets = dict(zip(labels, np.linspace(-0.5, 0.5, len(labels) + 2)[1:-1], strict=True))
    for y, (title, rows) in enumerate(measures.items()):
        if y % 2 == 0:
            axes.axhspan(y - 0.5, y + 0.5, color="#f4f6f8", linewidth=0, zorder=0)
        for mean in people[title]:
            axes.plot(_place(rows[0], mean), y, **PEOPLE_MARK)
        for row in rows:
            _draw_score(axes, row, y + offsets[row.subject], colours[row.subject] if len(labels) > 1 else None)
    name_rows(axes, [style.wrap(title, 46, lines=1 if len(labels) < 3 else 2) for title in measures])
    axes.set(xlim=(-2, 102), ylim=(len(measures) - 0.5, -0.5), xlabel=AXIS)
    handles = style.verdict_handles(row.verdict for rows in measures.values() for row in rows)
    if len(labels) > 1:
        for handle in handles:
            handle.set_color(style.GREY)
        handles = [*(Line2D([], [], color=colours[s], linewidth=3, label=labels[s]) for s in labels), *handles]
    if any(people.values()):
        handles.append(Line2D([], [], label="mean of a group of people", **PEOPLE_MARK))
    add_legend(figure, handles)
    return figure


def draw_profile_grid(measures: Mapping[str, Sequence[Row]], labels: Mapping[str, str]) -> Figure:
    """For more subjects than colours can tell apart: a row for each subject, and a shaded cell for each score."""
    places = np.full((len(labels), len(measures)), np.nan)
    texts = np.full(places.shape, "", dtype=object)
    lines = {subject: line for line, subject in enumerate(labels)}
    for column, rows in enumerate(measures.values()):
        for row in rows:
            mark = "" if row.verdict == "ok" else VERDICT_MARKS[row.verdict]
            score = number(row.score, digits_for(row) - 1) if is_usable(row) else ""
            texts[lines[row.subject], column] = mark + score
            places[lines[row.subject], column] = _place(row, row.score) if is_usable(row) else np.nan
    figure = style.new_figure(1.9 + row_height(labels.values(), roomy=True) * len(labels))
    axes = figure.subplots()
    bar = {"label": AXIS, "location": "bottom", "aspect": 50, "shrink": 0.7, "pad": 0.02}
    bare = {"xticklabels": False, "yticklabels": False}
    sns.heatmap(places, vmin=0, vmax=100, cmap=style.SEQUENTIAL, linewidths=0.5, cbar_kws=bar, ax=axes, **bare)
    for (line, column), text in np.ndenumerate(texts):
        colour = style.GREY if np.isnan(places[line, column]) else "white" if places[line, column] > 45 else style.INK
        axes.text(column + 0.5, line + 0.5, text, ha="center", va="center", fontsize=6, color=colour, in_layout=False)
    axes.set_yticks(np.arange(len(labels)) + 0.5, labels.values())
    axes.set_xticks(np.arange(len(measures)) + 0.5, [style.wrap(title, 22) for title in measures], rotation=90)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    return figure


def _place(row: Row, score: float) -> float:
    span = row.scale_max - row.scale_min
    return 100 * (score - row.scale_min) / span if span else 50


def _draw_score(axes: Axes, row: Row, y: float, colour: str | None) -> None:
    if is_missing(row.score):
        return
    mark = style.verdict_mark(row.verdict, size=5, colour=colour)
    alpha = 1 if is_usable(row) else 0.45
    axes.plot([_place(row, row.ci_low), _place(row, row.ci_high)], [y, y], color=mark["color"], alpha=alpha)
    axes.plot(_place(row, row.score), y, alpha=alpha, zorder=3, **mark)
