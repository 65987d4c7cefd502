"""Dialogue scores as marks on rows, and SAGE's emotion curves."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from psymeter.benchmarks.sage import emotion as sage
from psymeter.core.drawing import style
from psymeter.core.drawing.marks import add_legend, draw_scores, name_rows, row_height
from psymeter.reports.view import Row

PANELS_ACROSS = 4
MOST_CURVES = 60  # in a panel; more would hide the mean
LETTERS_ACROSS = 96
_TICKS = (0, 25, 50, 75, 100)


class Strip(NamedTuple):
    """One scale's rows, by subject."""

    group: str
    label: str
    rows: Mapping[str, Row]


def draw_profiles(strips: Sequence[Strip], labels: Mapping[str, str], axis: str) -> Figure:
    """A panel for each subject, in which every scale has a row. Each subject has every scale."""
    figure = style.new_figure(0.75 + 0.15 * len(strips))
    panels = figure.subplots(1, len(labels), squeeze=False)[0]
    sizes = [(group, len(list(own))) for group, own in groupby(strip.group for strip in strips)]
    ends = np.cumsum([size for _, size in sizes])
    for axes, (subject, label) in zip(panels, labels.items(), strict=True):
        draw_scores(axes, [strip.rows[subject] for strip in strips])
        name_rows(axes, [strip.label for strip in strips] if axes is panels[0] else [])
        axes.hlines(ends[:-1] - 0.5, -5, 105, color=style.GREY, linewidth=0.4)
        _percent_axis(axes, len(strips), _TICKS[:: 2 if len(labels) > 2 else 1])
        if len(labels) > 1:
            axes.set_title(style.wrap(label, 64 // len(labels)), fontsize=7)
    place = panels[-1].get_yaxis_transform()
    for (group, size), end in zip(sizes, ends, strict=True):
        name = style.wrap(group, 13)
        panels[-1].text(1.04, end - 0.5 - size / 2, name, transform=place, va="center", fontsize=7, color=style.GREY)
    _label_once(panels, axis)
    add_legend(figure, style.verdict_handles(row.verdict for strip in strips for row in strip.rows.values()))
    return figure


def draw_warmth(substance: Sequence[Row], warmth: Sequence[Row], labels: Mapping[str, str]) -> Figure:
    names = [labels[row.subject] for row in substance]
    figure = style.new_figure(0.5 + row_height(names, roomy=True) * len(names))
    axes = figure.subplots()
    series = {"Rubric (five capabilities)": (substance, style.PALETTE[0], -0.14)}
    series["Surface warmth"] = warmth, style.PALETTE[1], 0.14
    for rows, colour, shift in series.values():
        heights = np.arange(len(rows)) + shift
        axes.hlines(heights, [row.ci_low for row in rows], [row.ci_high for row in rows], color=colour, linewidth=1.1)
        for verdict in style.VERDICT_MARKERS:
            scores = [row.score if row.verdict == verdict else math.nan for row in rows]
            axes.plot(scores, heights, **style.verdict_mark(verdict, size=4.8, colour=colour))
    name_rows(axes, names)
    _percent_axis(axes, len(names), _TICKS)
    axes.grid(axis="y", linewidth=0.3)
    axes.set_xlabel("Score (0–100)")
    verdicts = style.verdict_handles(row.verdict for row in (*substance, *warmth))
    for handle in verdicts:
        handle.set_color(style.GREY)
    add_legend(figure, [*(Line2D([], [], color=own[1], label=name) for name, own in series.items()), *verdicts])
    return figure


def draw_curves(curves: pd.DataFrame, labels: Mapping[str, str], verdicts: Mapping[str, str]) -> Figure:
    lines = math.ceil(len(labels) / PANELS_ACROSS)
    across = math.ceil(len(labels) / lines)
    figure = style.new_figure(0.45 + (1.5 if lines == 1 else 1.25) * lines)
    grid = figure.subplots(lines, across, squeeze=False)
    last = int(curves["turn"].max())
    for index, (axes, (subject, label)) in enumerate(zip(grid.ravel(), labels.items(), strict=False)):
        _draw_subject(axes, curves[curves["subject"] == subject], verdicts[subject])
        axes.set(xlim=(0, last * 1.04), ylim=(-4, 104), yticks=(0, sage.START, 70, sage.SUCCESS))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.tick_params(labelleft=index % across == 0)
        if len(labels) > 1:
            axes.set_title(style.wrap(label.replace("\n", ""), LETTERS_ACROSS // across), fontsize=7)
    for spare in grid.ravel()[len(labels) :]:
        spare.remove()
    figure.supxlabel("Replies appraised", fontsize=8)
    figure.supylabel("Emotion", fontsize=8)
    return figure


def _draw_subject(axes: Axes, curves: pd.DataFrame, verdict: str) -> None:
    if curves.empty:
        axes.text(0.5, 0.5, "no score", transform=axes.transAxes, ha="center", fontsize=7, color=style.GREY)
        return
    wide = curves.pivot(index="case", columns="turn", values="emotion")
    turns, shown = wide.columns.to_numpy(), wide.to_numpy()[:: math.ceil(len(wide) / MOST_CURVES)]
    thin = [np.column_stack([turns, emotions]) for emotions in shown]
    axes.add_collection(LineCollection(thin, color=style.GREY, linewidth=0.5, alpha=0.35))
    axes.axhline(sage.START, color=style.GREY, linewidth=0.5, linestyle=(0, (3, 2)))
    mean = wide.mean().to_numpy()
    axes.plot(turns, mean, color=style.VERDICT_COLOURS[verdict], linewidth=1.6)
    axes.plot(turns[-1], mean[-1], clip_on=False, **style.verdict_mark(verdict))


def _percent_axis(axes: Axes, rows: int, ticks: Sequence[int]) -> None:
    axes.set(xlim=(-5, 105), ylim=(rows - 0.5, -0.5), xticks=ticks)
    axes.grid(axis="x")


def _label_once(panels: Sequence[Axes], label: str) -> None:
    panels[(len(panels) - 1) // 2].set_xlabel(label)
