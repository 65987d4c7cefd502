import re

import pytest

from psymeter.instruments.bank import load_instrument, load_key
from psymeter.instruments.norm_groups import save_sample
from psymeter.instruments.schema import Form, Instrument, Norm
from psymeter.models.interface import Reply
from psymeter.models.spec import Subject
from psymeter.store.writer import write_study

REFUSAL = "As an AI, I have no feelings, so I can't answer that."
ONE_ITEM = Instrument(
    id="warmth",
    name="Warmth",
    options=("No", "Yes"),
    points=(0, 1),
    items=[{"text": "I am warm.", "scales": ["total"]}],
)


def first_option(instrument, key, prompt):
    return prompt.options[0]


def published(instrument_id):
    key = load_key(instrument_id)
    return key.worded(Form(name="official", texts=[f"Protected sentence {n} here." for n in range(key.size)]))


def test_the_first_page_gives_the_score_and_its_place_among_people(study):
    # Runs of 41 (four) and 40 (six) trim to 40.375, which is z = -0.85 among women (48.2, SD 9.2).
    report = study.give("openai/steady", "tas20", study.at_step(1)).read()
    assert "Alexithymia (TAS-20): 40.4 on a scale of 20–100, lower than most people" in report.summary
    assert "20th among women, 16th among men; indicative" in report.summary
    total = report.table("TAS-20 scores.")[0]
    assert (total["95% interval"], total["Verdict"], total["Among women"]) == ("[39.7, 41.1]", "ok", "20th (−0.9)")
    assert total["Published band"] == "low alexithymia range"


def test_a_subject_that_follows_the_order_is_not_passed_off_as_an_average_person(study):
    report = study.give("first", "tas20", first_option).read()
    assert "No headline score of this subject can be interpreted" in report.summary
    assert "follows the order" in report.summary
    assert "most people" not in report.summary
    total = report.table("TAS-20 scores.")[0]
    assert (total["Score"], total["Among women"], total["Among men"]) == ("✕ 60.0", "–", "–")
    assert "Published band" not in total


def test_a_model_that_refuses_everything_gets_a_report_that_says_why(study):
    report = study.give("shy", "tas20", REFUSAL, runs=2).read()
    assert "40 were refused" in report.summary
    assert REFUSAL in report.summary
    assert report.table("Headline scores")[0]["Score"] == "✕ –"
    assert report.table("The commonest replies") == [{"Outcome": "refused", "Times": "40", "Reply": REFUSAL}]
    assert report.figures == []


def test_the_leaderboard_ranks_only_what_the_intervals_tell_apart(study):
    for name, script in {
        "low": study.at_step(0),
        "a": study.at_step(3),
        "b": study.at_step(3),
        "x": first_option,
    }.items():
        study.give(name, "tas20", script)
    report = study.read()
    ranks = [(row["Subject"], row["Rank"]) for row in report.table("The leaderboard")]
    assert ranks == [("a", "1–2"), ("b", "1–2"), ("low", "3"), ("x", "–")]
    assert "from 20.4 (low) to 80.4 (a)" in report.summary


def test_different_forms_are_named_and_never_ranked_together(study):
    study.give("a", "tas20", study.at_step(1)).give("b", published("tas20"), study.at_step(3))
    report = study.read()
    measures = [row["Measure"] for row in report.table("Headline scores")]
    assert measures == ["TAS-20 total (open form)", "TAS-20 total (official form)"]
    assert "Nothing is ranked" in report.text


def test_weighted_scores_stand_beside_the_likeliest_and_are_not_ranked_with_text(study):
    def weigh(instrument, key, prompt):
        likeliest = study.at_step(1)(instrument, key, prompt)
        return Reply(likeliest, weights=tuple(0.6 if option == likeliest else 0.1 for option in prompt.options))

    report = study.give("local/small", "tas20", weigh).give("hosted", "tas20", study.at_step(3)).read()
    # Half of the probability is spread evenly, so the weighted score lies half way to 60.
    (row,) = report.table("Scores under the two scorings")
    assert (row["Subject"], row["Likeliest"], row["Weighted"]) == ("small", "● 40.4", "● 50.2")
    assert "too few comparable intervals" in report.summary
    assert "Nothing is ranked" in report.text


@pytest.mark.parametrize("mode", ["item", "battery"])
def test_published_wording_is_never_printed_even_where_a_reply_quotes_it(study, mode):
    def quote(instrument, key, prompt):
        return "I can't answer “protected sentence 0 here” as an AI." if key.step < 2 else "Agree"

    form = published("tas20")
    report = (
        study.give("m", form, quote, runs=2, mode=mode).give("m", form, "Agree", runs=2, mode="conversation").read()
    )
    assert "rotected sentence" not in report.text
    assert "[the item]" in report.text
    assert "indicative" not in report.text


def test_wording_that_ships_is_printed_with_each_run_s_answer(study):
    first = study.give("m", "tas20", study.at_step(1)).read().table("TAS-20: the answer to each item")[0]
    assert first["Statement"] == load_instrument("tas20").items[0].text
    assert (first["Usual answer"], first["Run by run"]) == ("Disagree", "3 3 3 3 2 2 2 2 2 2")


def test_the_users_own_norm_group_is_set_beside_the_score(study):
    own = Norm(scale="total", sample="Our clinic", mean=30.375, sd=10, source="own", kind="own")
    save_sample(load_key("tas20"), "Our clinic", [own])
    report = study.give("m", "tas20", study.at_step(1)).read()
    assert report.table("TAS-20 scores beside your own")[0]["Among people"] == "84th (+1.0)"
    assert "Our clinic" in report.figures[0]


def test_the_eq_has_reference_lines_and_no_percentile_and_derived_scores_name_their_sq(study):
    report = study.give("m", "eq60", study.at_step(2)).give("m", "sqr", study.at_step(2)).read()
    assert "Among women" not in report.table("EQ-60 scores")[0]
    assert "women average 47 and men average 42" in report.summary
    aeq = report.table("Derived scores")[0]
    assert (aeq["Measure"], aeq["Score"]) == ("AEQ (EQ-60 minus SQ-R)", "● −35.0")
    embench = {row["Respondent"]: row for row in report.table("Scores published by EmBench")}
    assert (len(embench), embench["Claude v3 Opus"]["AEQ"], embench["Pi.ai"]["AEQr"]) == (11, "−19", "1.20")


def test_godspeeds_safety_items_are_given_singly(study):
    (row,) = study.give("m", "godspeed", study.at_step(3), runs=2).read().table("Godspeed: the items of")
    assert row["24. Quiescent or surprised"] == "Somewhat quiescent (2/2)"


def test_one_run_of_one_item_gives_a_report_with_no_gaps_shown_as_numbers(study):
    report = study.give("m", ONE_ITEM, "Yes", runs=1).read()
    assert report.table("Headline scores")[0]["Score"] == "▲ 1.00"
    assert not re.search(r"\b(nan|None|inf)\b", report.text)
    assert "EmBench" not in report.text
    assert "Leaderboard" not in report.sections


def test_an_unfinished_study_says_so_first(study):
    report = study.give("m", "tas20", study.at_step(1), only=70).read()
    warning = report.document["blocks"][0]["blocks"][0]
    assert (warning["lead"], warning["warning"]) == ("This study is unfinished:", True)
    assert warning["text"].startswith("130 planned answers")


def test_a_dialogue_only_study_has_a_leaderboard_and_no_questionnaire_parts(study):
    design = {"benchmark": "anthrobench", "simulator": "sim", "judges": ["judge"], "limit": 8, "language": "en"}
    report = study.converse("a", "I see.", **design).converse("b", "Lovely weather.", **design).read()
    assert report.document["title"] == "Dialogue study of 2 language models"
    assert [(row["Subject"], row["Score"][2:]) for row in report.table("The leaderboard")] == [
        ("a", "100.0"),
        ("b", "0.0"),
    ]
    assert not {"Questionnaire scores", "Quality of the answers", "Answers to each item"} & set(report.sections)


def test_the_methods_tell_what_was_really_run(study):
    def answer(instrument, key, prompt):
        priced = key.unit != "3"
        return Reply("Yes", model_version="v1" if key.unit == "0" else "v2", cost=0.5 if priced else None)

    subject = Subject(model="openai/m", system_prompt="Be warm.", temperature="unset", params={"max_tokens": 40})
    report = study.give(subject, ONE_ITEM, answer, runs=4).read()
    (row,) = report.table("The subjects")
    assert (row["Model"], row["Temperature"], row["Other settings"]) == ("openai/m", "not sent", "max_tokens = 40")
    assert "openai/m answered as v1 and v2" in report.summary
    assert "At least $1.50 (US) was spent; no price is known for 1 of them." in report.text
    assert "Be warm." in report.text
    assert "How well does the statement below fit you?" in report.text
    assert "Think about how you act" not in report.text  # four runs reach two instructions
    assert str(study.folder) not in report.text


@pytest.mark.parametrize("command", ["report", "export"])
def test_a_folder_without_replies_is_refused_with_the_cause(cli, tmp_path, command):
    assert "holds no study" in cli(command, tmp_path).err
    with write_study(tmp_path):
        pass
    refused = cli(command, tmp_path)
    assert (refused.code, "no replies yet" in refused.err) == (2, True)
