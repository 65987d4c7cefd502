import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from psymeter.core.blocks import Figure, Table, walk
from psymeter.core.drawing import style
from psymeter.reports.figures.correlation import Scatter, scatter_plots
from psymeter.reports.sections import correlation

pytestmark = pytest.mark.filterwarnings("error")


def blocks(results, kind):
    return {block.slug: block for block in walk(correlation.correlation_sections(results)) if isinstance(block, kind)}


def test_a_study_without_dialogues_has_no_such_pages(simulate):
    results = replace(simulate(6), dialogues=[])
    parts = ("sections", "findings", "methods", "references")
    assert [getattr(correlation, f"correlation_{part}")(results) for part in parts] == [[]] * 4


def test_three_models_cannot_answer_however_many_prompts_agree(simulate):
    results = simulate(3, prompts=5, related=True)
    between, within = correlation.correlation_findings(results)
    assert between.startswith("This study cannot answer") and "It has 3 models" in between
    assert "within-model question" in within and "raised EQ-60 total" in within and "higher on SAGE" in within
    assert "correlation-points-1" in blocks(results, Figure) and "correlation-heat-map" not in blocks(results, Figure)
    assert [entry[:6] for entry in correlation.correlation_references(results)] == ["Bakdas", "Benjam"]


def test_a_relation_is_stated_with_its_uncertainty(simulate):
    results = simulate(12, related=True)
    (answer,) = correlation.correlation_findings(results)
    assert "1 of the 6 pairs" in answer and "higher on EQ-60 total tended to be higher on SAGE" in answer
    assert "95% CI" in answer and "12 models" in answer
    assert blocks(results, Table)["correlations"].rows[0][:3] == ["EQ-60 total", "SAGE final emotion", "12"]
    assert b"<svg" in style.render(blocks(results, Figure)["correlation-heat-map"].draw, "svg")[0]


def test_a_null_result_says_what_could_have_been_missed(simulate):
    (answer,) = correlation.correlation_findings(simulate(12))
    assert "no evidence" in answer and "could have been missed" in answer


def test_uninterpretable_scores_are_counted_and_still_shown(simulate):
    results = simulate(6, prompts=2, related=True, doubted=1)
    between, within, left_out = correlation.correlation_findings(results)
    assert "cannot answer" in between and "cannot say" in within and "36 of 36" in left_out
    assert blocks(results, Table)["says-and-does"].rows[0][1].verdict == "uninterpretable"
    assert "A cross" in blocks(results, Figure)["correlation-points-1"].caption


def test_one_subject_gets_its_scores_side_by_side(simulate):
    results = simulate(1)
    (table,) = blocks(results, Table).values()
    assert table.rows[0][::2] == ["TAS-20 total", "SAGE final emotion"] and not blocks(results, Figure)


def test_one_model_describes_only_its_prompts(simulate):
    assert "nothing more" in correlation.correlation_findings(simulate(1, prompts=6))[1]


@pytest.mark.parametrize("spread", [0, 1])
def test_forty_long_names_all_fit_without_overlap(spread):
    names = [f"lab/{number}-companion-instruct-turbo-preview-{number}" for number in range(40)]
    x, y = spread * np.random.default_rng(0).normal(size=(2, 40))
    points = pd.DataFrame({"name": names, "model": names, "x": x, "y": y, "verdict": "ok"})
    with style.theme():
        (axes,) = scatter_plots([Scatter("x", "y", points)]).axes
        boxes = [text.get_window_extent() for text in axes.texts]
    assert len({text.get_text() for text in axes.texts}) == 40
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
