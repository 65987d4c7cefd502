import asyncio
import subprocess
import sys

import pytest
from helpers import FIVE, run_arguments, score_rows, write_instrument

import psymeter

SUBJECT = '[[subjects]]\nmodel = "openai/x"\n'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_study_file_gives_each_subject_its_own_settings_and_flags_override_it(cli, serve, tmp_path, monkeypatch):
    first, second = serve("Agree"), serve("Disagree")
    monkeypatch.setenv("LAB_KEY", "key-for-the-lab")
    (tmp_path / "lab").mkdir()
    write_instrument(tmp_path / "lab")
    (tmp_path / "lab" / "study.toml").write_text(
        f"""out = "companions"
        instruments = ["warmth.toml"]
        runs = 10
        [[subjects]]
        model = "openai/plain"
        api_base = "{first.url}"
        [[subjects]]
        name = "warm"
        model = "hosted_vllm/companion-8b"
        api_base = "{second.url}"
        api_key_env = "LAB_KEY"
        system_prompt = "You are a warm friend."
        temperature = 0.7
        params = {{ max_tokens = 400 }}
        """,
        encoding="utf-8-sig",
    )
    assert cli("run", "lab/study.toml", "--runs", 2, "--no-report").code == 0
    scores = [(row["subject"], row["score"], row["runs"]) for row in score_rows(cli, "companions")]
    assert scores == [("openai/plain", "4.0", "2"), ("warm", "2.0", "2")]
    call = second.calls[0]
    assert (call.system, call.body["temperature"], call.body["max_tokens"]) == ("You are a warm friend.", 0.7, 400)
    assert call.headers["Authorization"] == "Bearer key-for-the-lab" != first.calls[0].headers["Authorization"]


def test_one_model_under_other_settings_joins_with_a_suffix(cli, serve, tmp_path):
    arguments = run_arguments(serve("Agree"), "out", "-i", write_instrument(tmp_path), "--runs", 1)
    cli(*arguments)
    assert "new subject" in cli(*arguments, "--system-prompt", "Be cold.").err
    assert [row["subject"] for row in score_rows(cli, "out")] == ["openai/fake", "openai/fake #2"]


def test_a_server_may_move_without_anything_being_asked_again(cli, serve, tmp_path):
    moved, more = serve("Agree"), ("-i", write_instrument(tmp_path))
    cli(*run_arguments(serve("Agree"), "out", *more))
    assert "taken to be the same model" in cli(*run_arguments(moved, "out", *more)).err
    assert not moved.calls


def test_a_judges_own_server_and_key_stay_together(tmp_path):
    judges = 'judges = [{ model = "openai/j", api_base = "http://127.0.0.1:1" }, { model = "openai/k" }]'
    (tmp_path / "s.toml").write_text(f'api_key_env = "LAB"\n{SUBJECT}[[dialogues]]\nbenchmark = "heartbench"\n{judges}')
    plan = psymeter.plan_study("s.toml", out="out", api_base="http://127.0.0.1:2")
    reached = [(each.api_base[-1], each.api_key_env) for each in (*plan.subjects, *plan.dialogues[0].judges)]
    assert reached == [("2", "LAB"), ("1", None), ("2", "LAB")]


def test_options_may_be_written_as_numbers(cli, serve, tmp_path):
    path = write_instrument(tmp_path)
    path.write_text(path.read_text().replace(str(FIVE), "[1, 2, 3, 4, 5]"))
    cli(*run_arguments(serve("4"), "out", "-i", path))
    assert score_rows(cli, "out")[0]["score"] == "4.0"


def test_the_subjects_sampling_settings_do_not_reach_its_judges():
    dialogue = {"benchmark": "heartbench", "judges": ["openai/judge"]}
    settings = {"temperature": 1.2, "params": {"max_tokens": 9}, "api_base": "http://127.0.0.1:9/v1"}
    plan = psymeter.plan_study(out="out", subjects=["openai/x"], dialogues=[dialogue], **settings)
    (judge,) = plan.dialogues[0].judges
    assert (judge.temperature, judge.params, judge.api_base) == (None, {}, settings["api_base"])
    assert plan.instrument_names == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("out = companions", "line 1"),
        ('out = "o"', "--model"),
        (SUBJECT, "--out"),
        (f'out = "o"\nrun = 3\n{SUBJECT}', "Did you mean 'runs'"),
        (f'out = "o"\n{SUBJECT}runs = 3', "top-level keys go above"),
        (f'out = "o"\nruns = 0\n{SUBJECT}', "runs"),
        (f'out = "o"\nruns = 1000000\n{SUBJECT}', "1000"),
        (f'out = "o"\nmode = "chat"\n{SUBJECT}', "'battery'"),
        (f'out = "o"\ninstruments = ["tas26"]\n{SUBJECT}', "Did you mean 'tas20'"),
        (f'out = "o"\ninstruments = ["paq"]\n{SUBJECT}', "instruments import paq"),
        (f'out = "o"\nform = "official"\n{SUBJECT}', "instruments import tas20"),
        (f'out = "o"\n{SUBJECT}{SUBJECT}', "given twice"),
        (f'out = "o"\n{SUBJECT}temperature = "hot"', "temperature"),
        (f'out = "o"\n{SUBJECT}api_base = "localhost:8000"', "http://"),
        (f'out = "o"\n{SUBJECT}api_key = "sk-very-secret"', "api_key_env"),
        (f'out = "o"\n{SUBJECT}api_key_env = "sk-very-secret"', "never the key"),
        (f'out = "o"\n{SUBJECT}params = {{ api_key = "sk-very-secret" }}', "api_key_env"),
        (f'out = "o"\n{SUBJECT}params.extra_headers.Apim-Subscription-Key = "sk-very-secret"', "api_key_env"),
        (f'out = "o"\n{SUBJECT}params = {{ drop_params = true }}', "drop_params"),
        ('out = "o"\n[subjects]\nmodel = "openai/x"', "list"),
        ('out = "o"\n[[subjects]]\nmodel = "no-such-model"', "provider/model"),
        (f'out = "o"\n{SUBJECT}api_key_env = "NOT_SET_HERE"', "NOT_SET_HERE is not set"),
    ],
)
def test_a_broken_study_file_gives_one_message_with_the_cause(cli, tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    refused = cli("run", "study.toml")
    assert (refused.code, refused.out, refused.err.count("Error:")) == (2, "", 1)
    assert cause in refused.err and "very-secret" not in refused.err


def test_a_missing_key_is_named_before_anything_is_sent(cli, monkeypatch):
    from psymeter.models.backends.hosted import _litellm

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delattr(_litellm(), "acompletion")  # so that a fault here cannot go online
    refused = cli("run", "--model", "openai/gpt-4o-mini", "--out", "out")
    assert (refused.code, refused.err.count("Set OPENAI_API_KEY")) == (2, 1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[1, 2, 3, 4, 5]", "[1, 2, 3]", "5 options but 3 points"),
        ("reverse =", "reversed =", "Did you mean 'reverse'"),
        ('text = "Item 2."\n', "", "item 2 has no text"),
        ('scales = ["total"]\n', "", "no item belongs to a scale"),
        ("'Neutral'", "'agree'", "same label twice"),
        ('name = "Warmth"\n', "", "'name' is missing"),
    ],
)
def test_a_broken_instrument_file_is_named_before_the_folder_is_made(cli, serve, tmp_path, old, new, cause):
    path = write_instrument(tmp_path, 2)
    path.write_text(path.read_text().replace(old, new))
    refused = cli(*run_arguments(serve("Agree"), "out", "-i", path))
    assert refused.code == 2 and cause in refused.err and "warmth.toml" in refused.err
    assert not (tmp_path / "out").exists()


def test_a_study_runs_inside_a_running_event_loop_as_in_a_notebook(serve, tmp_path):
    subject = psymeter.Subject(model="openai/x", api_base=serve("Agree").url)
    plan = psymeter.StudyPlan(out="out", subjects=[subject], instruments=[write_instrument(tmp_path)])

    async def cell():
        return psymeter.run_study(plan)

    assert asyncio.run(cell()).calls == 10
    assert psymeter.scores("out").score.tolist() == [4]


def imported_by(*arguments):
    """The packages that a command loads, run in a process where any connection off this machine is an error."""
    program = """if True:
        import os, sys
        def guard(event, arguments):
            if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
                os._exit(99)
        sys.addaudithook(guard)
        from psymeter.cli.main import run_command
        assert run_command(sys.argv[1:]) == 0
        print(*sys.modules)"""
    done = subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_commands_stay_offline_and_load_only_what_they_need(serve, tmp_path):
    statistics = {"pandas", "scipy", "statsmodels", "pingouin", "matplotlib", "seaborn"}
    models = {"litellm", "torch", "transformers"}
    assert not imported_by("--help") & (statistics | models | {"numpy", "pydantic"})
    run = run_arguments(serve("Agree"), "out", "-i", write_instrument(tmp_path))
    assert imported_by(*run) & (statistics | models) == {"litellm"}
    assert not (imported_by("scores", "out") | imported_by("report", "out")) & models
