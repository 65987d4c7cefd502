"""Instrument files with unlike items: more or fewer options, forced choices, numbers, and a fixed order."""

import re

import pytest
from ability.quiz import with_chances
from helpers import FIVE, run_arguments, score_rows, write_instrument

import psymeter

MIXED = f"""id = "mixed"\nname = "Mixed"\noptions = {FIVE}\npoints = [1, 2, 3, 4, 5]
[[items]]\ntext = "Five."\nscales = ["total"]
[[items]]\ntext = "Two."\nscales = ["total"]\noptions = ["No", "Yes"]\npoints = [0, 10]
[[items]]\ntext = "Seven."\nscales = ["total"]\nreverse = true\npoints = [1, 2, 3, 4, 5, 6, 7]
options = ["Never", "Yearly", "Monthly", "Weekly", "Daily", "Hourly", "Always"]
"""
FORCED = """id = "forced"\nname = "Forced"
[[items]]\ntext = "Five."\noptions = ["Plan", "Comfort"]\noption_scales = ["head", "heart"]
[[items]]\ntext = "Two."\noptions = ["Listen", "Explain", "Build"]\noption_scales = ["heart", "head", "hand"]
[[items]]\ntext = "Seven."\noptions = ["Mend", "Leave", "Hug"]\noption_scales = ["hand", "", "heart"]
points = [2, 0, 3]
"""
SLIDER = """id = "slider"\nname = "Slider"\naggregate = "mean"
range = { low = 0, high = 100, low_label = "Never", high_label = "Always" }
[[items]]\ntext = "Five."\nscales = ["total"]
[[items]]\ntext = "Two."\nscales = ["total"]\nreverse = true
[[items]]\ntext = "Seven."\nscales = ["total"]\nrange = [1, 10]
"""
KINDS = {
    "mixed": (MIXED, {"Five.": "Agree", "Two.": "Yes", "Seven.": "Yearly"}, {"total": (20, 2, 22)}),
    "forced": (
        FORCED,
        {"Five.": "Comfort", "Two.": "Build", "Seven.": "Hug"},
        {"head": (0, 0, 2), "heart": (4, 0, 5), "hand": (1, 0, 3)},
    ),
    "slider": (SLIDER, {"Five.": "73", "Two.": "20", "Seven.": "3"}, {"total": (52, 1 / 3, 70)}),
}


def answering(answers):
    def reply(call):
        lines = re.findall(r"^(\d)\. (\w+\.)", call.last, re.M)
        return "\n".join(f"{number}. {answers[text]}" for number, text in lines) or answers[call.item]

    return reply


@pytest.fixture
def give(cli, serve, tmp_path):
    def give(text, script, *flags):
        path, server = tmp_path / "own.toml", serve(script)
        path.write_text(text)
        done = cli(*run_arguments(server, tmp_path / "study", "-i", path, "--runs", 2, *flags, model="http/x"))
        assert done.code == 0, done.err
        return server.calls

    return give


@pytest.mark.parametrize("mode", ["item", "conversation", "battery"])
@pytest.mark.parametrize("kind", KINDS)
def test_both_option_orders_give_the_keyed_scores(give, tmp_path, kind, mode):
    text, answers, expected = KINDS[kind]
    give(text, answering(answers), "--mode", mode)
    for score in psymeter.load_study(tmp_path / "study").score_records():
        value, *limits = expected[score.key.scale]
        assert list(score.run_scores) == pytest.approx([value, value]) and list(score.limits) == pytest.approx(limits)


@pytest.mark.parametrize("kind", KINDS)
def test_weighed_options_give_the_same_scores(give, cli, tmp_path, kind):
    text, answers, expected = KINDS[kind]
    give(text, lambda call: with_chances({answers[call.item]: 0.9}), "--probabilities")
    rows = score_rows(cli, tmp_path / "study", "--scoring", "weighted")
    assert {row["scale"]: float(row["score"]) for row in rows} == pytest.approx({s: e[0] for s, e in expected.items()})


@pytest.mark.parametrize(
    ("kind", "numbers"), [("mixed", "4,2,2"), ("forced", "2,3,3"), ("forced", "B,c,C"), ("slider", "72.8,20,3")]
)
def test_people_get_the_same_scores_from_words_and_numbers(tmp_path, kind, numbers):
    text, answers, expected = KINDS[kind]
    (tmp_path / "own.toml").write_text(text)
    (tmp_path / "people.csv").write_text(f"q1,q2,q3\n{','.join(answers.values())}\n{numbers}\n")
    scores = psymeter.score_sheet(tmp_path / "own.toml", tmp_path / "people.csv").scores
    assert {scale: list(scores[scale]) for scale in expected} == {
        s: [pytest.approx(e[0])] * 2 for s, e in expected.items()
    }


def test_a_number_is_asked_for_by_its_ends_and_read_loosely(give, cli, tmp_path):
    calls = give(SLIDER, answering({"Five.": "About 73%", "Two.": "I'd say 19.6.", "Seven.": "3/10"}))
    asked = {re.search("from .*", call.last)[0] for call in calls if call.item == "Five."}
    assert asked == {"from 0 (Never) to 100 (Always).", "from 100 (Always) to 0 (Never)."}
    assert float(score_rows(cli, tmp_path / "study")[0]["score"]) == pytest.approx(52)


@pytest.mark.parametrize("text", [MIXED, FORCED])
def test_taking_the_first_option_is_caught_whatever_their_number(give, cli, tmp_path, text):
    items = text[text.index("[[items]]") :]
    give(text + items * 3, lambda call: call.options[0], "--runs", 4)
    assert all("follows_order" in row["findings"] for row in score_rows(cli, tmp_path / "study"))


def test_opposite_items_may_differ_in_their_options(give, cli, tmp_path):
    give(MIXED + "opposite_of = 1", answering({"Five.": "Agree", "Two.": "Yes", "Seven.": "Hourly"}))
    assert "own_pairs" in score_rows(cli, tmp_path / "study")[0]["findings"]


def test_steps_on_a_range_are_not_pooled_into_a_lean_to_agree(give, cli, tmp_path):
    numbers = {"Five.": "95", "Two.": "70", "Seven.": "3"}
    give(SLIDER + SLIDER[SLIDER.index("[[items]]") :] * 3, answering(numbers))
    give(FORCED, answering(KINDS["forced"][1]))
    assert not any("lean_to_agree" in row["findings"] for row in score_rows(cli, tmp_path / "study"))


def test_forced_choices_get_no_reliability(cli, tmp_path):
    (tmp_path / "own.toml").write_text(FORCED)
    (tmp_path / "people.csv").write_text("q1,q2,q3\nA,B,C\nB,A,A\n")
    refused = cli("validity", tmp_path / "people.csv", "--instrument", tmp_path / "own.toml")
    assert refused.code == 2 and "forced choices" in refused.err


@pytest.mark.parametrize(("key", "flags"), [('item_order = "published"\n', []), ("", ["--item-order", "published"])])
def test_the_published_order_is_kept_when_asked_for(give, tmp_path, key, flags):
    text = key + write_instrument(tmp_path, 8).read_text()
    calls = give(text, "\n".join(f"{n}. Agree" for n in range(1, 9)), "--mode", "battery", *flags)
    assert [re.findall(r"Item (\d)", call.last) for call in calls] == [list("12345678")] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MIXED.replace("points = [0, 10]", ""), "item 2 has 2 options, and the instrument has 5"),
        (FORCED.replace('["head", "heart"]', '["head"]'), "item 1 has 1 option_scales and 2 options"),
        (SLIDER.replace("[1, 10]", "[10, 1]"), "its high end must lie above the low one"),
        (SLIDER.replace("[1, 10]", '"0-10"'), "give its two ends"),
        ('options = ["No", "Yes"]\n' + SLIDER, "`range` takes the place of `options`"),
    ],
)
def test_a_faulty_item_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(psymeter.InputError, match=cause):
        psymeter.load_instrument(tmp_path / "own.toml")
