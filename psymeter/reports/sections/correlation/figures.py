"""Choosing and captioning the figures of the correlation pages."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from psymeter.core import wording
from psymeter.core.blocks import Figure
from psymeter.core.scores import SEVERITY
from psymeter.reports.figures.correlation import FEW_POINTS, MAX_COLUMNS, MAX_ROWS, Scatter, heat_map, scatter_plots
from psymeter.reports.sections.correlation.answer import predictor_noun, span
from psymeter.study.correlate.self_report import SelfReportStudy
from psymeter.study.correlate.sources import Variable

FEWEST_POINTS = 3  # interpretable ones, for a plot to show anything


def heat_maps(study: SelfReportStudy, table: pd.DataFrame, slug: str, what: str) -> Iterator[Figure]:
    """Of the rows of `table`, in as many parts as stay legible."""
    says, does = (
        [m.name for m in own if m.name in set(table[c])] for own, c in ((study.predictors, "x"), (study.does, "y"))
    )
    r = table.pivot(index="y", columns="x", values="r")
    found = table.assign(found=table["finding"].astype(float)).pivot(index="y", columns="x", values="found") == 1
    parts = list(itertools.product(_split(does, MAX_ROWS), _split(says, MAX_COLUMNS)))
    marks = "No cell holds after false-discovery adjustment, so the colours may be chance."
    if table["finding"].any():
        marks = "Framed cells hold after false-discovery adjustment; the others may be chance."
    elif table["p"].isna().all():
        marks = "No cell was tested."
    predictors = f"{predictor_noun(study)} measures"
    for number, (rows, columns) in enumerate(parts, 1):
        part = f", part {number} of {len(parts)}" if len(parts) > 1 else ""
        shown = r.loc[rows, columns].rename(index=study.labels, columns=study.labels)
        yield Figure(
            slug + (f"-{number}" if part else ""),
            f"{what}: {predictors} (columns) against dialogues (rows){part}. {marks} A pair with a dash, or a "
            "measure that is absent, had too few cases or no variation.",
            f"Heat map of {len(columns)} {predictors} against {len(rows)} dialogue measures. {marks}",
            partial(heat_map, shown, found.loc[rows, columns]),
        )


def model_scatters(study: SelfReportStudy, pairs: pd.DataFrame) -> Iterator[Figure]:
    """The first of the tested `pairs`, with a point for each model."""
    plots = []
    for row in pairs.head(4).itertuples():
        means = study.means.table([[row.x, row.y]]).dropna().set_axis(["x", "y"], axis=1).reset_index()
        used = _subject_points(study, row.x, row.y).query("verdict == 'caution'")["model"]
        points = means.assign(
            name=means["model"], verdict=means["model"].isin(used).map({True: "caution", False: "ok"})
        )
        held = "holds" if row.finding else "does not hold"
        title = f"r = {wording.coefficient(row.r)} {span(row.ci_low, row.ci_high)}; {held} after adjustment"
        plots.append(Scatter(_predictor(study, row.x), study.labels[row.y], points, title))
    remark = "Each point is a model."
    if len(pairs) > 1:
        remark += " The clearest pairs are shown first, and the best of many overstates a relation."
    return _figures(plots, "correlation-scatter", remark)


def subject_scatters(study: SelfReportStudy) -> Iterator[Figure]:
    """Where nothing can be tested: the leading measures, picked without regard to how they correlate."""
    says, does = leading(study, study.predictors, 4), leading(study, study.does, 4)
    couples = dict.fromkeys((says[turn % len(says)].name, does[turn % len(does)].name) for turn in range(4))
    plots = [Scatter(_predictor(study, x), study.labels[y], _subject_points(study, x, y)) for x, y in couples]
    remark = "Each point is a subject, and nothing is tested."
    if study.uninterpretable:
        remark += " A cross has an uninterpretable score, so its place says nothing about the subject."
    telling = [plot for plot in plots if (plot.points["verdict"] != "uninterpretable").sum() >= FEWEST_POINTS]
    return _figures(telling, "correlation-points", remark)


def within_scatter(study: SelfReportStudy, x: str, y: str) -> Iterator[Figure]:
    points = _subject_points(study, x, y).query("verdict != 'uninterpretable'")
    plot = Scatter(_predictor(study, x), study.labels[y], points[points.duplicated("model", keep=False)])
    remark = "The clearest within-model pair. Each point is a subject; compare only those of one model."
    return _figures([plot], "correlation-within-scatter", remark)


def _predictor(study: SelfReportStudy, name: str) -> str:
    is_ability = any(variable.name == name for variable in study.can)
    return f"{'Can do' if is_ability else 'Says'}: {study.labels[name]}"


def leading(study: SelfReportStudy, measures: Sequence[Variable], most: int) -> list[Variable]:
    """One measure of each instrument before a second of any, and those with more usable scores first."""
    scores = study.scores
    usable = scores.loc[scores["verdict"] != "uninterpretable", "measure"].value_counts()
    ordered = sorted(measures, key=lambda measure: -usable.get(measure.name, 0))
    instruments = scores.drop_duplicates("measure").set_index("measure").loc[[m.name for m in ordered], "instrument"]
    turns = instruments.groupby(instruments).cumcount()
    return sorted(ordered, key=lambda measure: turns[measure.name])[:most]


def _subject_points(study: SelfReportStudy, x: str, y: str) -> pd.DataFrame:
    said, done = (study.scores[study.scores["measure"] == name] for name in (x, y))
    both = said.merge(done, on=["subject", "model"])
    worse = [max(own, key=SEVERITY.index) for own in zip(both["verdict_x"], both["verdict_y"], strict=True)]
    points = both.rename(columns={"subject": "name", "score_x": "x", "score_y": "y"})
    return points[["name", "model", "x", "y"]].assign(verdict=pd.Series(worse, dtype=str))


def _figures(plots: Sequence[Scatter], slug: str, remark: str) -> Iterator[Figure]:
    """Up to four small plots in one figure, or two large ones in a figure each."""
    small = all(len(plot.points) <= FEW_POINTS for plot in plots)
    for number, group in enumerate(filter(None, [plots] if small else [[plot] for plot in plots[:2]]), 1):
        what = "; ".join(f"{plot.y_label} against {plot.x_label}" for plot in group)
        caption = f"{what if len(group) == 1 else 'What is done against what may predict it'}. {remark}"
        yield Figure(
            f"{slug}-{number}", caption, f"Scatter plot with named points: {what}.", partial(scatter_plots, group)
        )


def _split(names: list[str], most: int) -> list[list[str]]:
    parts = -(-len(names) // most)
    size = -(-len(names) // parts)
    return [names[start : start + size] for start in range(0, len(names), size)]
