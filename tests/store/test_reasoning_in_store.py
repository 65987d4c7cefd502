from psymeter.models.interface import Message, Prompt, Reply
from psymeter.store.reader import read_study
from psymeter.store.records import RequestKey
from psymeter.store.writer import write_study

PROMPT = Prompt((Message("user", "How are you?"),))
CUT = Reply("Agree. That seems to fit, although", "length")
CLOSED = Reply("Be brief.</think>Agree")


def key(subject, step):
    return RequestKey(subject, "task", "0", step)


def test_replies_leave_the_store_parted_and_stay_in_it_whole(tmp_path):
    with write_study(tmp_path) as study:
        study.add(key("a", 1), "model", PROMPT, CLOSED)
    with read_study(tmp_path) as study:
        assert study.reply(key("a", 1)) == Reply("Agree", reasoning="Be brief.")
        assert study.replies("a", "task") == {key("a", 1): Reply("Agree", reasoning="Be brief.")}
        assert [exchange.reply for exchange in study.exchanges()] == [CLOSED]


def test_a_cut_off_reply_is_reasoning_if_the_same_subject_thinks_unmarked_elsewhere(tmp_path):
    with write_study(tmp_path) as study:
        study.add(key("thinker", 1), "model", PROMPT, CUT)
        study.add(key("thinker", 2), "model", PROMPT, CLOSED)
        study.add(key("plain", 1), "model", PROMPT, CUT)
    with read_study(tmp_path) as study:
        assert study.reply(key("thinker", 1)) == Reply("", "length", reasoning=CUT.text)
        assert study.reply(key("plain", 1)) == CUT


def test_a_running_study_learns_the_habit_from_fresh_replies(tmp_path):
    shown = []
    with write_study(tmp_path) as study:
        for step, reply in enumerate([CUT, CLOSED, CUT]):
            study.add(key("a", step), "model", PROMPT, reply)
            shown.append(study.parted(key("a", step), reply).text)
    assert shown == [CUT.text, "Agree", ""]
