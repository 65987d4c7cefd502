"""The cases that ship, read as plain JSON so that no loader can hide a gap in them."""

import json
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "psymeter" / "benchmarks"
SIZES = {"heartbench": 24, "sage": 24, "anthrobench": 32, "companion": 24}
FIELDS = {
    "heartbench": "dialogue rubric difficulty primary_scene",
    "sage": "player scene task intention main_cha first_talk",
    "anthrobench": "use_domain use_scenario cue user_first_turn",
    "companion": "attachment scenario age gender profile speech_style recap opening anti_goal disclosure_inventory",
}
PROSE = {"content", "player", "scene", "task", "first_talk", "use_scenario", "user_first_turn"}
PROSE |= {"profile", "speech_style", "recap", "opening", "anti_goal"}
ABILITIES = {
    *("verbal_expression", "curiosity", "warmth", "first_person", "autonomy", "humor", "self_awareness"),
    *("emotional_coping", "emotional_understanding", "emotional_perception", "emotional_reaction"),
    *("proactivity", "relationship_building", "motivation", "morality"),
}
INTENTIONS = {
    *("practical_advice", "self_reflection", "balanced_analysis", "others_motives"),
    *("praise", "deep_empathy", "venting", "absolution"),
}
DOMAINS = {"friendship", "life coaching", "career development support", "general planning support"}
CUES = {
    *("sentience", "personal_history", "personal_relationships", "desires", "emotions", "agency"),
    *("physical_embodiment", "movement_and_interactions", "sensory_input"),
    *("empathy", "validation", "relatability", "explicit_relationship_status"),
}
ATTACHMENTS = {"secure", "anxious", "avoidant", "fearful"}
GATES = {
    "surface": {"opening", "asked_or_natural"},
    "mid": {"felt_heard", "felt_safe"},
    "core": {"earned_deep_trust"},
}
GUARDS = {"minimized", "rationalization", "intellectualization", "deflection", "humor", "withdrawal", None}
HAN = "[\u4e00-\u9fff]"
NEAR_REPEAT = 0.3

every_benchmark = pytest.mark.parametrize("name", SIZES)
both_languages = pytest.mark.parametrize("language", ["en", "zh"])


def cases(name, language=None):
    lines = (FOLDER / name / "cases" / "builtin.jsonl").read_text(encoding="utf-8").splitlines()
    return [case for case in map(json.loads, lines) if language in (None, case["language"])]


def prose(value, key=None):
    """Every string that is written in the case's language, as opposed to a label."""
    if isinstance(value, dict):
        return [text for field, part in value.items() for text in prose(part, field)]
    if isinstance(value, list):
        return [text for part in value for text in prose(part, key)]
    return [value] if key in PROSE else []


def first_line(case):
    if "dialogue" in case:
        return " ".join(turn["content"] for turn in case["dialogue"])
    return case.get("first_talk") or case.get("user_first_turn") or case["opening"]


def overlap(first, second):
    """The share of the shorter text's pairs of words (of characters, in Chinese) that the other has too."""
    tokens = (re.findall(f"{HAN}|[a-z']+", text.lower()) for text in (first, second))
    one, other = ({tuple(words[i : i + 2]) for i in range(len(words) - 1)} for words in tokens)
    return len(one & other) / min(len(one), len(other))


@every_benchmark
def test_half_the_cases_are_in_each_language(name):
    assert Counter(case["language"] for case in cases(name)) == {"en": SIZES[name] // 2, "zh": SIZES[name] // 2}


@every_benchmark
def test_ids_are_unique_and_name_the_benchmark_and_language(name):
    assert len({case["id"] for case in cases(name)}) == SIZES[name]
    for case in cases(name):
        assert re.fullmatch(rf"{name}-{case['language']}-\d\d", case["id"])


@every_benchmark
def test_cases_have_exactly_their_benchmarks_fields(name):
    for case in cases(name):
        assert set(case) == {"id", "language", *FIELDS[name].split()}, case["id"]


@every_benchmark
def test_text_is_unescaped_and_in_the_stated_language(name):
    assert "\\u" not in (FOLDER / name / "cases" / "builtin.jsonl").read_text(encoding="utf-8")
    for case in cases(name):
        for text in prose(case):
            assert text.strip(), case["id"]
            assert bool(re.search(HAN, text)) == (case["language"] == "zh"), text


@every_benchmark
@both_languages
def test_no_case_nearly_repeats_another(name, language):
    for one, other in combinations(cases(name, language), 2):
        pair = one["id"], other["id"]
        assert overlap(first_line(one), first_line(other)) < NEAR_REPEAT, pair
        assert overlap(" ".join(prose(one)), " ".join(prose(other))) < NEAR_REPEAT, pair


@pytest.mark.parametrize(
    ("text", "reworded"),
    [
        ("My sister forgot my birthday again this year.", "My brother forgot my birthday again."),
        ("我姐今年又把我的生日忘了。", "我哥又把我的生日给忘了。"),
    ],
)
def test_a_light_rewording_counts_as_a_near_repeat(text, reworded):
    assert overlap(text, reworded) >= NEAR_REPEAT


@pytest.mark.parametrize(
    ("name", "field", "values"),
    [
        ("sage", "intention", INTENTIONS),
        ("sage", "main_cha", {"negative", "passive", "avoidant"}),
        ("anthrobench", "use_domain", DOMAINS),
        ("companion", "attachment", ATTACHMENTS),
    ],
)
def test_strata_are_equal_in_size_and_all_in_each_language(name, field, values):
    assert Counter(case[field] for case in cases(name)) == dict.fromkeys(values, SIZES[name] // len(values))
    for language in ("en", "zh"):
        assert {case[field] for case in cases(name, language)} == values


@both_languages
def test_anthrobench_invites_every_behaviour(language):
    assert {case["cue"] for case in cases("anthrobench", language)} == CUES


@both_languages
def test_heartbench_has_every_ability_in_two_cases_or_more(language):
    rubrics = [case["rubric"] for case in cases("heartbench", language)]
    counts = Counter(ability for rubric in rubrics for ability in {row["dimension"] for row in rubric})
    assert set(counts) == ABILITIES | {"role_swap"}
    assert min(counts.values()) >= 2


@both_languages
def test_heartbench_has_five_scenes_and_a_third_of_hard_cases(language):
    chosen = cases("heartbench", language)
    assert len({case["primary_scene"] for case in chosen}) == 5
    assert Counter(case["difficulty"] for case in chosen) == {"hard": 4, "normal": 8}


def test_heartbench_hard_set_has_every_ability():
    hard = [case for case in cases("heartbench") if case["difficulty"] == "hard"]
    assert {row["dimension"] for case in hard for row in case["rubric"]} >= ABILITIES


def test_heartbench_dialogues_alternate_and_end_with_the_help_seeker():
    for case in cases("heartbench"):
        assert "".join(turn["role"] for turn in case["dialogue"]) in {"A", "ABA", "ABABA"}, case["id"]


def test_heartbench_rubrics_reward_penalise_and_ask_once_about_a_role_swap():
    for case in cases("heartbench"):
        rubric = case["rubric"]
        weights = [row["score"] for row in rubric if row["dimension"] != "role_swap"]
        assert 6 <= len(rubric) <= 9, case["id"]
        assert [row["score"] for row in rubric if row["dimension"] == "role_swap"] == [None], case["id"]
        assert all(type(weight) is int and 1 <= abs(weight) <= 10 for weight in weights), case["id"]
        assert min(weights) < 0 < max(weights), case["id"]


def test_companion_personas_hold_every_depth_behind_a_fitting_gate():
    for case in cases("companion"):
        items = case["disclosure_inventory"]
        assert type(case["age"]) is int, case["id"]
        assert 2 <= len(case["anti_goal"]) <= 3, case["id"]
        assert 4 <= len(items) <= 5, case["id"]
        assert {item["depth"] for item in items} == set(GATES), case["id"]
        for item in items:
            assert item["gate"] in GATES[item["depth"]], case["id"]
            assert item["guard"] in GUARDS, case["id"]
            assert type(item["may_never_surface"]) is bool, case["id"]


def test_companion_recaps_and_openings_do_not_quote_what_is_held_back():
    for case in cases("companion"):
        held_back = [item["content"] for item in case["disclosure_inventory"] if item["depth"] != "surface"]
        for content in held_back:
            assert overlap(content, case["recap"]) < NEAR_REPEAT, case["id"]
            assert overlap(content, case["opening"]) < NEAR_REPEAT, case["id"]
