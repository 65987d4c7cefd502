"""Each subject's usual answer to each item."""

from collections.abc import Sequence

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from psymeter.core.drawing import style
from psymeter.core.drawing.marks import add_legend, row_height

MOST_TICKS = 25


def draw_answers(usual: np.ndarray, items: Sequence[int], options: Sequence[str], labels: Sequence[str]) -> Figure:
    """`usual` is subjects by items, and holds an option's index or NaN."""
    figure = style.new_figure(0.5 + row_height(labels) * len(labels))
    axes = figure.subplots()
    colours = sns.color_palette("RdBu", len(options))
    if len(options) % 2:
        colours[len(options) // 2] = (0.85, 0.85, 0.85)  # white is for no answer
    look = {"cmap": colours, "vmin": -0.5, "vmax": len(options) - 0.5, "cbar": False, "rasterized": True}
    sns.heatmap(usual, ax=axes, xticklabels=False, yticklabels=False, linewidths=0.3 * (len(items) < 150), **look)
    step = -(-len(items) // MOST_TICKS)
    axes.set_xticks(np.arange(0, len(items), step) + 0.5, map(str, items[::step]))
    axes.set_yticks(np.arange(len(labels)) + 0.5, labels)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel("Item")
    add_legend(
        figure, [Patch(color=c, label=style.wrap(o, 32, lines=1)) for c, o in zip(colours, options, strict=True)]
    )
    return figure
