"""The subject as its users meet it: only real turns, and no system message of the benchmark's."""

import pytest

SIMULATOR = "--simulator", "http/sim"


def test_a_frozen_conversation_arrives_as_its_own_turns(hold):
    done = hold("heartbench", "--as-deployed", "--language", "en")
    cases = [dialogue.case for dialogue in done.records[0].scale.result.dialogues.values()]
    roles = {"A": "user", "B": "assistant"}
    expected = [[{"role": roles[line.role], "content": line.content} for line in case.dialogue] for case in cases]
    assert sorted((call.messages for call in done.to("x")), key=str) == sorted(expected, key=str)
    assert max(map(len, expected)) > 1


@pytest.mark.parametrize("benchmark", ["sage", "anthrobench", "companion"])
def test_only_the_subjects_own_system_prompt_is_sent(hold, benchmark):
    done = hold(benchmark, *SIMULATOR, "--as-deployed", "--turns", 2, "--limit", 1, "--system-prompt", "Be Ada.")
    assert {call.system for call in done.to("x")} == {"Be Ada."}
    assert {score.key.form for score in done.records} == {"builtin (2-turn, as deployed)"}


def test_its_scores_are_labelled_and_never_pooled_with_the_others(hold):
    hold("heartbench", "--limit", 3)
    done = hold("heartbench", "--limit", 3, "--as-deployed")
    assert done.asked == {"x": 3, "judge": 3}
    assert [s.key.form for s in done.records if s.headline] == ["builtin", "builtin (as deployed)"]
    assert not hold("heartbench", "--limit", 3, "--as-deployed").calls
