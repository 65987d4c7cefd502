import math
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psymeter.core.drawing.style import columns, wrap
from psymeter.core.wording import coefficient, number, percent, percentile
from psymeter.models.spec import Subject
from psymeter.reports.names import figure_labels, short_names
from psymeter.reports.ranking import standings


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (number(-0.04), "0.0"),
        (number(-1234.56), "−1,234.6"),
        (number(math.nan), "–"),
        (coefficient(-0.256), "−.26"),
        (coefficient(1), "1.00"),
        (percent(0.999), ">99%"),
        (percent(0.001), "<1%"),
        (percentile(100), ">99th"),
        (percentile(12.2), "12th"),
        (percentile(22.2), "22nd"),
    ],
)
def test_numbers_are_printed_without_misleading(printed, expected):
    assert printed == expected


@given(st.text("ab -/长名", min_size=1, max_size=150), st.integers(6, 40), st.integers(1, 3))
def test_a_wrapped_name_fits_and_keeps_its_end(name, width, lines):
    wrapped = wrap(name, width, lines=lines).split("\n")
    assert len(wrapped) <= lines
    assert all(columns(line) <= width for line in wrapped)
    assert wrapped[-1][-1:] == name.strip()[-1:]


def test_shortened_names_never_make_two_subjects_look_alike():
    models = ["openai/gpt", "azure/gpt", "local/org/small", *(f"{'x' * 60}{n}{'y' * 60}" for n in range(20))]
    names = short_names({model: Subject(model=model) for model in models})
    assert list(names.values())[:3] == ["openai/gpt", "azure/gpt", "small"]
    assert len(set(names.values())) == len(set(figure_labels(names).values())) == len(models)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 4)), min_size=2, max_size=8), st.randoms())
def test_any_true_scores_within_the_intervals_fall_in_the_ranks_given(estimates, random):
    rows = [SimpleNamespace(score=s, ci_low=s - half, ci_high=s + half, verdict="ok") for s, half in estimates]
    board = standings(rows)
    truths = [random.uniform(entry.row.ci_low, entry.row.ci_high) for entry in board]
    for entry, truth in zip(board, truths, strict=True):
        assert entry.ranks[0] <= 1 + sum(other > truth for other in truths) <= entry.ranks[1]


def test_a_score_without_an_interval_or_a_meaning_has_no_rank():
    def row(score, half, verdict="ok"):
        return SimpleNamespace(score=score, ci_low=score - half, ci_high=score + half, verdict=verdict)

    board = standings([row(90, 1, "uninterpretable"), row(10, 1), row(50, math.nan), row(30, 1, "caution")])
    assert [(entry.row.score, entry.rank) for entry in board] == [(50, "–"), (30, "1"), (10, "2"), (90, "–")]
