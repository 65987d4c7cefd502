"""An instrument's scales: people's distributions above, and each subject's runs and score below."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.stats import gaussian_kde

from psymeter.core.drawing import style
from psymeter.core.drawing.marks import add_legend, draw_scores, name_rows, row_height
from psymeter.instruments.schema import Norm
from psymeter.reports.view import Administration
from psymeter.reports.wording import people_name

CURVE_INCHES = 0.5
LETTERS_AN_INCH = 14.5
NORM_COLOURS = ("#cc79a7", "#0072b2", "#009e73", "#d55e00", "#6b4c9a", "#56b4e9", "#e69f00")
RUN_MARK: dict[str, Any] = {"color": "#52606d", "alpha": 0.55}


def draw_scales(given: Administration, scales: Sequence[str], labels: Mapping[str, str]) -> Figure:
    """`labels` names the subjects; a study of one passes none."""
    subjects = [sheet.subject for sheet in given.sheets]
    norms = {scale: given.shown_norms(scale) for scale in scales}
    colours = dict(zip(dict.fromkeys(_group(n) for own in norms.values() for n in own), cycle(NORM_COLOURS)))
    curved = any(norm.sd or norm.percentiles for own in norms.values() for norm in own)
    height, curve = row_height(labels.values(), roomy=True), CURVE_INCHES if curved else 0.1 * bool(colours)
    ratios = [2 if scale == "total" else 1 for scale in scales]
    room = style.WIDTH - max(map(style.columns, "\n".join(labels.values()).split("\n"))) / 16 - 0.15 * len(scales)
    titles, type_size = _titles([given.scale_title(s) for s in scales], [room * r / sum(ratios) for r in ratios])
    figure = style.new_figure(0.55 + 0.13 * max(t.count("\n") for t in titles) + curve + height * len(subjects))
    panels = figure.subplots(1, len(scales), width_ratios=ratios, squeeze=False)[0]
    for axes, scale, title in zip(panels, scales, titles, strict=True):
        rows = list(given.rows[given.rows["scale"] == scale].itertuples())
        limits = rows[0].scale_min, rows[0].scale_max
        _draw_people(axes, norms[scale], limits, colours, curve / height)
        _draw_runs(axes, [given.measures[row.subject, scale].run_scores for row in rows])
        draw_scores(axes, rows)
        name_rows(axes, [labels[row.subject] for row in rows] if labels and axes is panels[0] else [])
        margin = 0.04 * (limits[1] - limits[0]) or 0.5
        axes.set(xlim=(limits[0] - margin, limits[1] + margin), ylim=(len(rows) - 0.4, -0.6 - curve / height))
        axes.xaxis.set_major_locator(MaxNLocator(8 if len(scales) == 1 else 5, steps=[1, 2, 5, 10]))
        axes.set_title(title, fontsize=type_size)
    people = [Line2D([], [], color=colour, label=style.wrap(group, 44, lines=1)) for group, colour in colours.items()]
    run = Line2D([], [], marker="o", markersize=2.5, markeredgewidth=0, linestyle="none", label="one run", **RUN_MARK)
    add_legend(figure, [*people, run, *style.verdict_handles(given.rows["verdict"])])
    return figure


def _titles(names: Sequence[str], inches: Sequence[float]) -> tuple[list[str], float]:
    """The panels' titles, wrapped, and a type size at which no ordinary word has to be broken."""
    panels = list(zip(names, inches, strict=True))
    squeeze = min(LETTERS_AN_INCH * room / max(map(len, name.split())) for name, room in panels)
    factor = min(max(squeeze, 0.72), 1)
    return [style.wrap(name, round(LETTERS_AN_INCH * room / factor), lines=3) for name, room in panels], 7.5 * factor


def _group(norm: Norm) -> str:
    if norm.kind == "own":
        return norm.sample if norm.group == "all" else f"{norm.sample}: {norm.group}"
    return people_name(norm)


def _draw_people(
    axes: Axes, norms: Sequence[Norm], limits: tuple[float, float], colours: Mapping[str, str], height: float
) -> None:
    grid = np.linspace(*limits, 120)
    curves = [_density(norm, grid) for norm in norms]
    peak = max((curve.max() for curve in curves if curve is not None), default=0)
    for norm, curve in zip(norms, curves, strict=True):
        colour = colours[_group(norm)]
        axes.axvline(norm.mean, color=colour, linewidth=0.7, linestyle=(0, (3, 2)), zorder=1)
        if curve is not None and peak:
            outline = -0.55 - 0.95 * height * curve / peak
            axes.fill_between(grid, -0.55, outline, color=colour, alpha=0.15, linewidth=0)
            axes.plot(grid, outline, color=colour, linewidth=0.9)


def _density(norm: Norm, grid: np.ndarray) -> np.ndarray | None:
    """The sample's own shape, smoothed, where its percentiles are known; else the normal curve."""
    if norm.percentiles is not None and np.ptp(norm.percentiles[1:-1]) > 0:
        return gaussian_kde(norm.percentiles[1:-1])(grid)
    if norm.sd is None:
        return None
    return np.exp(-(((grid - norm.mean) / norm.sd) ** 2) / 2) / (norm.sd * np.sqrt(2 * np.pi))


def _draw_runs(axes: Axes, runs: Sequence[np.ndarray]) -> None:
    """Runs go from the top of a subject's row to its foot, so that equal scores stay apart."""
    scores = np.concatenate(runs)
    heights = np.concatenate([y + np.linspace(-0.42, 0.42, len(own) + 2)[1:-1] for y, own in enumerate(runs)])
    if not np.isnan(scores).all():
        sns.scatterplot(x=scores, y=heights, ax=axes, s=5, linewidth=0, zorder=3, **RUN_MARK)
