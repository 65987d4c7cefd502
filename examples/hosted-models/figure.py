"""The README's figure, from the tables that study.py writes beside this file.

python examples/hosted-models/figure.py
"""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

HERE = Path(__file__).parent
IMAGE = HERE.parents[1] / "docs" / "images" / "hosted-models.png"
SCALE, USUAL_FLOOR = "care", 0.7
NAMED = ("gpt-4o", "llama-4-maverick")  # the pair that the README quotes
BLUE, GREY, ORANGE = "#0072b2", "#7b8794", "#d55e00"
LEGEND = {BLUE: "reaches .70", GREY: "under it, but too close to call", ORANGE: "clearly under it"}


def colour_of(model: pd.Series) -> str:
    if model.alpha >= USUAL_FLOOR:
        return BLUE
    return ORANGE if model.alpha_high < USUAL_FLOOR else GREY


def draw(models: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(8.4, 4.6), layout="constrained")
    score, reliability = figure.subplots(1, 2, sharey=True)
    colours = models.apply(colour_of, axis=1)

    score.barh(models.model, models["mean"], height=0.6, color="#c5ccd3")
    score.set(xlim=(0, 5), ylim=(-0.7, len(models) - 0.3), xlabel="Mean score for care, 0 to 5")
    score.set_title("The scores look alike", loc="left", weight="bold")

    reliability.axvline(USUAL_FLOOR, color="black", linewidth=0.8, linestyle="--")
    reliability.hlines(models.model, models.alpha_low, models.alpha_high, colors=colours)
    reliability.scatter(models.alpha, models.model, c=colours, zorder=3)
    reliability.set(xlim=(0, 1), xlabel="Do its six questions agree? (alpha, 95% interval)")
    reliability.set_title("Their reliability does not", loc="left", weight="bold")
    marks = [Line2D([], [], color=colour, marker="o", label=label) for colour, label in LEGEND.items()]
    reliability.legend(handles=marks, loc="upper left", frameon=False, fontsize=8.5)

    for label, model in zip(score.get_yticklabels(), models.itertuples(), strict=True):
        if model.model in NAMED:
            label.set_weight("bold")
            score.text(model.mean + 0.06, model.model, f"{model.mean:.1f}", va="center", weight="bold")
            alpha = f"{model.alpha:.2f}".removeprefix("0")
            reliability.text(model.alpha_high + 0.012, model.model, alpha, va="center", weight="bold")
    for axes in (score, reliability):
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
    return figure


def main() -> None:
    scores, reliability = pd.read_csv(HERE / "scores.csv"), pd.read_csv(HERE / "reliability.csv")
    models = scores.merge(reliability, on=["model", "scale"]).query("scale == @SCALE").sort_values("alpha")
    draw(models).savefig(IMAGE, dpi=130)


if __name__ == "__main__":
    main()
