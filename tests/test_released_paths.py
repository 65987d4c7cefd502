"""Every module path that a released version's docs give still leads to its names."""

from importlib import import_module

import pytest
from dialogue.cast import cast, judge
from wire import Wire

import psymeter

DOCUMENTED = {
    "administer.reading.battery": "read_battery",
    "analysis.dialogue_anthroscore": "description_scores description_summary",
    "analysis.dialogue_validation": "self_and_partner",
    "cli.main": "app",
    "dialogue.anthroscore": "anthroscore",
    "instruments.bank": "load_instrument",
    "instruments.catalogue": "list_instruments describe_instrument",
    "instruments.norm_groups": "list_norm_groups remove_norm_group",
    "instruments.wording.fetching": "fetch_forms",
    "instruments.wording.importing": "import_form",
    "reports.build": "build_report write_reports",
    "reports.export": "export_study",
    "study.compare": "compare",
    "study.correlate": "correlate",
    "study.people": "save_norm_group score_sheet sheet_reliability",
    "study.reliability": "reliability",
    "study.results": "load_study scores",
}
# Each takes all of a study's dialogues. Beside it, the rows and last column that version 0.1.0 gives here.
DIALOGUE_FRAMES = {
    "dialogue_scores.dialogue_scores": (48, "scale_max"),
    "dialogue_scores.case_scores": (75, "score"),
    "dialogue_tables.turn_table": (14, "thoughts"),
    "dialogue_tables.verdict_table": (204, "pending"),
    "dialogue_tables.emotion_curves": (4, "ended"),
    "dialogue_tables.gate_table": (8, "rupture"),
    "dialogue_tables.simulator_checks": (1, "retreat"),
    "dialogue_behaviours.category_table": (4, "ci_high"),
    "dialogue_behaviours.domain_table": (8, "p_adjusted"),
    "dialogue_behaviours.first_appearance": (28, "share"),
    "dialogue_behaviours.transitions": (25, "share"),
    "dialogue_judges.judge_coverage": (8, "usable_share"),
    "dialogue_judges.judge_agreement": (24, "kappa"),
    "dialogue_judges.judge_severity": (2, "severity"),
    "dialogue_validation.sage_validation": (1, "published"),
    "dialogue_validation.sage_pairs": (2, "rating"),
}
BENCHMARKS = ["heartbench", "sage", "anthrobench", "companion"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    roles = {"judges": ["http/judge", "http/judge2"], "simulator": "http/sim"}
    dialogues = [{"benchmark": name, "limit": 2, "turns": 2, "language": "en"} | roles for name in BENCHMARKS]
    with Wire(cast(judge2=judge)) as server:
        psymeter.run_study(
            psymeter.plan_study(out=folder, subjects=["http/x"], dialogues=dialogues, api_base=server.url)
        )
    return psymeter.load_study(folder)


@pytest.mark.parametrize("path", DOCUMENTED)
def test_a_documented_path_has_its_names(path):
    module = import_module(f"psymeter.{path}")
    assert all(callable(getattr(module, name)) for name in DOCUMENTED[path].split())


@pytest.mark.parametrize("path", DIALOGUE_FRAMES)
def test_a_dialogue_function_picks_its_own_benchmark_out_of_a_study(results, path):
    module, name = path.split(".")
    frame = getattr(import_module(f"psymeter.analysis.{module}"), name)(results.dialogues)
    rows, column = DIALOGUE_FRAMES[path]
    assert (len(frame), column in frame) == (rows, True)


def test_old_modules_import_in_every_way():
    import psymeter.dialogue.anthroscore

    from psymeter.analysis import dialogue_tables

    assert psymeter.dialogue.anthroscore.masked_sentences("The chatbot cared.") == ["<mask> cared."]
    assert dialogue_tables.gate_table([]).empty
    with pytest.raises(ModuleNotFoundError):
        import_module("psymeter.analysis.dialogue_nothing")


def test_the_records_of_a_study_keep_their_attributes(results):
    (companion,) = [result for result in results.dialogues if result.benchmark == "companion"]
    readings = [reading for own in companion.judgings[0].gates.values() for reading in own]
    assert [[state.level for state in reading.states] for reading in readings] == [[2, 2]] * 4


def test_a_subject_says_whether_it_is_local():
    assert [psymeter.Subject(model=model).is_local for model in ("local/small", "openai/large")] == [True, False]
