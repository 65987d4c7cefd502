import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psymeter.core.drawing.style import columns, wrap
from psymeter.core.wording import coefficient, number, percent, percentile
from psymeter.models.spec import Subject
from psymeter.reports.names import figure_labels, short_names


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
