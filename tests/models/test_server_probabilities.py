"""Option probabilities from a server's top tokens."""

import asyncio
import math

import pytest
from helpers import run_arguments, score_rows, write_instrument
from hypothesis import given
from hypothesis import strategies as st
from wire import Raw

from psymeter.models.interface import Prompt, Reply
from psymeter.models.probabilities import TokenStep, weigh

# A model as the chances of its next token, after each start. Its options have .02, .18, .1, .45 and .18 in all.
MODEL = {
    "": {"Ag": 0.45, "Strongly": 0.2, "Dis": 0.18, "Neutral": 0.1, "I": 0.05},
    "Ag": {"ree": 1.0},
    "Strongly": {" agree": 0.9, " disagree": 0.1},
}


def completion(call, *, continues):
    last = call.messages[-1]
    said, entries = last["content"] if continues and last["role"] == "assistant" else "", []
    while chances := MODEL.get(said):
        top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
        entries.append(top[0] | {"top_logprobs": top})
        said += top[0]["token"]
    choice = {"index": 0, "message": {"role": "assistant", "content": said}, "finish_reason": "stop"}
    return Raw({"model": "m", "choices": [choice | {"logprobs": {"content": entries}}]})


def weights(options, *steps):
    parsed = [TokenStep(next(iter(step)).encode(), {t.encode(): p for t, p in step.items()}) for step in steps]
    return asyncio.run(weigh(Prompt((), options), Reply("said"), parsed)).weights


@pytest.mark.parametrize(
    ("model", "continues", "ends"),
    [
        ("http/m", True, (0.02, 0.18)),
        ("http/m", False, (0.2 * 18 / 63, 0.2 * 45 / 63)),
        ("openai/m", False, (0.2 * 18 / 63, 0.2 * 45 / 63)),
    ],
)
def test_a_server_gives_likeliest_and_weighted_scores(cli, serve, tmp_path, model, continues, ends):
    server = serve(lambda call: completion(call, continues=continues))
    flags = run_arguments(server, tmp_path, "-i", write_instrument(tmp_path), "--runs", 2, model=model)
    done = cli(*flags, "--probabilities")
    assert done.code == 0, done.err
    assert server.calls[0].body["top_logprobs"] == 20
    expected = (ends[0] + 2 * 0.18 + 3 * 0.1 + 4 * 0.45 + 5 * ends[1]) / 0.93
    for scoring, score in (("likeliest", 4), ("weighted", expected)):
        (row,) = score_rows(cli, tmp_path, "--scoring", scoring)
        assert (row["scoring"], float(row["score"])) == (scoring, pytest.approx(score))
        assert ("unlisted_mass" in row["findings"]) == (scoring == "weighted" and not continues)


def test_a_server_without_probabilities_is_not_read_as_if_it_had_them(cli, serve, tmp_path):
    flags = run_arguments(serve("Agree"), tmp_path, "-i", write_instrument(tmp_path), model="http/m")
    refused = cli(*flags, "--probabilities")
    assert refused.code == 2 and "no log-probabilities" in refused.err


def test_an_option_that_begins_another_keeps_what_the_longer_leaves():
    found = weights(("Agree", "Agree strongly", "No"), {"Agree": 0.8, "No": 0.2}, {".": 0.75, " strongly": 0.25})
    assert found == pytest.approx((0.6, 0.2, 0.2))


def test_other_words_that_begin_like_an_option_do_not_count():
    assert weights(("Yes", "No"), {"Nothing": 0.7, " Yes": 0.2, "No.": 0.1}) == pytest.approx((0.2, 0.1))
    assert weights(("Agree", "Disagree"), {"A": 0.9, "Dis": 0.1}, {" model": 1.0}) == pytest.approx((0, 0.1))


def test_a_quotation_mark_before_the_option_is_passed_over():
    assert weights(("Yes", "No"), {'"': 0.5, "No": 0.5}, {"Yes": 0.8, "No": 0.2}) == pytest.approx((0.4, 0.6))


TOKENS = st.sampled_from(["A", "gree", " strongly", "Agree", "Dis", "agree", ".", '"', "I", ""])


@given(st.lists(st.dictionaries(TOKENS, st.floats(0, 1), min_size=1), max_size=5).filter(bool))
def test_the_weights_never_hold_more_than_all_the_probability(steps):
    normalised = [{token: p / max(1, sum(step.values())) for token, p in step.items()} for step in steps]
    found = weights(("Agree", "Agree strongly", "Disagree", "Disagree strongly"), *normalised)
    assert min(found) >= 0 and sum(found) <= 1 + 1e-9
