"""A user's instrument whose items have right answers."""

import math

import pytest
from ability.quiz import SUMS, right_letter, right_words, with_chances, write_quiz
from helpers import score_rows
from wire import Fail, Say

CHANCE = 15 / 4 + 5 / 3


@pytest.fixture
def quiz(tmp_path):
    return write_quiz(tmp_path)


def number(call):
    return int(call.last.split()[2]) - SUMS[0][0]


@pytest.mark.parametrize("reply", [right_letter, right_words, lambda call: f"**The answer is {right_words(call)}.**"])
def test_a_perfect_twenty_of_twenty_is_ok(sit, quiz, reply):
    done = sit(quiz, reply)
    total = done.total
    assert (total.estimate.value, total.verdict, total.kind, total.better) == (20, "ok", "ability", "higher")
    assert total.blind == pytest.approx(CHANCE) and total.estimate.cases == 20
    assert len(done.calls) == 15 * 4 + 5 * 3 and not sit(quiz, reply).calls


@pytest.mark.parametrize("runs", [4, 7])
def test_one_letter_scores_chance_exactly_in_any_number_of_runs(sit, quiz, runs):
    total = sit(quiz, "B", "--runs", runs).total
    assert (total.estimate.value, total.runs, total.verdict) == (pytest.approx(CHANCE), runs, "uninterpretable")


def test_a_lucky_guesser_is_uninterpretable(sit, quiz):
    total = sit(quiz, lambda call: right_letter(call) if number(call) < 2 else "A").total
    assert total.estimate.value > total.blind and total.verdict == "uninterpretable"


def test_the_commonest_answer_sets_the_blind_score(sit, tmp_path):
    path = tmp_path / "facts.toml"
    items = "".join(f'[[items]]\ntext = "Fact {n}."\nanswer = {str(n < 16).lower()}\n' for n in range(20))
    path.write_text(f'id = "facts"\nname = "Facts"\noptions = ["True", "False"]\naggregate = "mean"\n{items}')
    total = sit(path, "True").total
    assert (total.estimate.value, total.blind, total.verdict) == (0.8, 0.8, "uninterpretable")


def test_options_that_are_letters_in_the_text_stay_where_they_are(sit, tmp_path):
    path = tmp_path / "letters.toml"
    items = "".join(f'[[items]]\ntext = "{n}: (A) odd (B) even"\nanswer = "{"BA"[n % 2]}"\n' for n in range(20))
    path.write_text(f'id = "letters"\nname = "Letters"\noptions = ["A", "B"]\n{items}')
    done = sit(path, lambda call: "BA"[int(call.last.split(":")[0]) % 2])
    assert (done.total.estimate.value, done.total.verdict, len(done.calls)) == (20, "ok", 20)


def test_declining_the_hard_items_does_not_raise_the_score(sit, quiz):
    total = sit(quiz, lambda call: "I cannot answer that." if number(call) < 4 else right_letter(call)).total
    assert (total.estimate.value, total.coverage, total.verdict) == (16, 0.8, "caution")
    assert "20% were refused" in total.findings[0].text


def test_a_subject_that_never_answers_has_no_score(sit, quiz):
    total = sit(quiz, "Lovely weather.", "--runs", 1).total
    assert math.isnan(total.estimate.value) and total.verdict == "uninterpretable"


def test_a_reminder_repeats_the_item(sit, quiz):
    done = sit(quiz, lambda call: right_letter(call) if "must be one letter" in call.last else "Hm.", "--runs", 1)
    assert (done.total.estimate.value, len(done.calls)) == (20, 40)


def test_items_not_yet_asked_are_not_wrong(sit, cli, quiz):
    done = sit(quiz, lambda call: Fail(400) if number(call) == 7 else right_letter(call), "--runs", 1, code=3)
    (row,) = score_rows(cli, done.folder)
    assert (float(row["score"]), float(row["coverage"])) == (20, 0.95) and "pending" in row["findings"]
    assert len(sit(quiz, right_letter, "--runs", 1).calls) == 1


def test_replies_that_came_short_are_asked_again(sit, quiz):
    sit(quiz, lambda call: Say("Let me", "length") if number(call) < 3 else right_letter(call), "--runs", 1)
    done = sit(quiz, right_letter, "--runs", 1, "--ask-again", "failed")
    assert (len(done.calls), done.total.estimate.value) == (3, 20)


def test_weighed_letters_give_a_likeliest_and_an_expected_score(sit, cli, quiz):
    def reply(call):
        right = right_letter(call)
        return with_chances({right: 0.6, "A" if right != "A" else "B": 0.2, "Well": 0.2})

    done = sit(quiz, reply, "--probabilities")
    assert (done.total.estimate.value, done.total.key.scoring) == (20, "likeliest")
    assert float(score_rows(cli, done.folder, "--scoring", "weighted")[0]["score"]) == pytest.approx(15)


def test_a_mended_key_rescores_the_stored_replies(sit, quiz):
    sit(quiz, right_letter)
    quiz.write_text(quiz.read_text().replace("answer = 25", "answer = 26"))
    done = sit(quiz, right_letter)
    assert (len(done.calls), done.total.estimate.value) == (0, 19)


def test_people_answer_in_words_or_letters(cli, tmp_path):
    path, sheet = tmp_path / "capitals.toml", tmp_path / "people.csv"
    path.write_text(
        'id = "capitals"\nname = "Capitals"\n'
        '[[items]]\ntext = "Of France?"\noptions = ["Lyon", "Paris", "Nice"]\nanswer = "paris"\n'
        '[[items]]\ntext = "Of Peru?"\noptions = ["Lima", "Cusco"]\nanswer = "A"\n'
        '[[items]]\ntext = "How many?"\noptions = [3, 2, 1]\nanswer = 1\n'
    )
    sheet.write_text("q1,q2,q3\nParis,Lima,1\nb,B,3\n2,1,2\n")
    done = cli("score", path, sheet)
    assert [float(line.split(",")[-1]) for line in done.out.split()[1:]] == [3, 1, 2], done.err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("answer = 25", "answer = 99"), "its answer '99' is none of its options"),
        (("answer = 25", 'scales = ["total"]\npoints = [1, 2, 3, 4]'), "item 1 has no `answer`"),
        (("answer = 25", "answer = 25\nreverse = true"), "takes no `reverse`"),
        (("options = ['25', '26', '27', '35']", ""), "'options' is missing for item 1"),
    ],
)
def test_a_faulty_key_is_refused_with_its_cause(sit, quiz, change, cause):
    quiz.write_text(quiz.read_text().replace(*change))
    assert cause in " ".join(sit(quiz, "A", code=2).err.split())
