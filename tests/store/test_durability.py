import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from dialogue.cast import REPLY, cast
from helpers import FIVE, run_arguments, score_rows, stored_replies, write_instrument
from wire import Fail

from psymeter.core.hashing import digest
from psymeter.store.writer import write_study

KILLS = int(os.environ.get("PSYMETER_TEST_KILLS", "4"))
CONCURRENCY = 4


def start(arguments, **settings):
    return subprocess.Popen(
        [sys.executable, "-m", "psymeter", *arguments], stderr=subprocess.PIPE, text=True, **settings
    )


def answer(call):
    return FIVE[int(digest(call.last), 16) % 5]


def test_faults_and_kills_change_no_score_and_repeat_only_what_was_in_flight(cli, serve, tmp_path):
    more = ("-i", write_instrument(tmp_path, 4 * KILLS), "--concurrency", CONCURRENCY)
    clean = serve(answer)
    cli(*run_arguments(clean, tmp_path / "clean", *more))
    chance, answered, due = random.Random(1), [], threading.Semaphore(0)

    def faulty(call):
        due.release()
        if chance.random() < 0.1:
            return Fail(chance.choice([429, 500]))
        answered.append(call)
        return answer(call)

    arguments = run_arguments(serve(faulty), tmp_path / "rough", *more)
    for _ in range(KILLS):
        with start(arguments) as process:
            while due.acquire(blocking=False):
                pass
            assert all(due.acquire(timeout=120) for _ in range(chance.randint(1, 25)))
            time.sleep(chance.random() / 100)
            process.kill()
    assert cli(*arguments).code == 0
    assert score_rows(cli, tmp_path / "rough") == score_rows(cli, tmp_path / "clean")
    assert len(answered) <= len(clean.calls) + KILLS * CONCURRENCY


def test_a_dialogue_killed_in_its_fourth_turn_resumes_there(cli, serve, tmp_path):
    stuck, released = threading.Event(), threading.Event()

    def subject(call):
        if len(call.messages) == 8:  # the system prompt, three turns and the person's fourth line
            stuck.set()
            released.wait(120)
        return REPLY

    def arguments(server, name):
        roles = ["--model", "openai/x", "--simulator", "openai/sim", "--api-base", server.url]
        return ["dialogue", "sage", *roles, "--limit", "1", "--no-report", "--out", str(tmp_path / name)]

    killed, resumed, clean = serve(cast(x=subject)), serve(cast()), serve(cast())
    with start(arguments(killed, "rough")) as process:
        assert stuck.wait(120)
        process.kill()
    released.set()
    assert cli(*arguments(resumed, "rough")).code == cli(*arguments(clean, "clean")).code == 0
    assert resumed.calls[0].messages == killed.calls[-1].messages
    assert len(killed.calls) + len(resumed.calls) == len(clean.calls) + 1
    assert score_rows(cli, tmp_path / "rough") == score_rows(cli, tmp_path / "clean")


def test_a_running_study_can_be_read_refuses_a_second_writer_and_survives_ctrl_c(cli, serve, tmp_path):
    stuck, released = threading.Event(), threading.Event()

    def script(call):
        if call.number == 5:
            stuck.set()
            released.wait(120)
        return "Agree"

    server, out = serve(script), tmp_path / "out"
    arguments = run_arguments(server, out, "-i", write_instrument(tmp_path), "--concurrency", 1)
    with start(arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)) as process:
        assert stuck.wait(120)
        second, (row,) = cli(*arguments), score_rows(cli, out)
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    released.set()
    assert second.code == 3 and "Another psymeter is writing" in second.err
    assert (row["runs"], row["coverage"]) == ("5", "0.5")
    assert process.returncode == 130 and "same command" in message and "Traceback" not in message
    assert (cli(*arguments).code, len(server.calls)) == (0, 11)


def test_a_full_disk_stops_the_run_and_loses_nothing_stored(cli, serve, tmp_path):
    server, out = serve("Agree"), tmp_path / "out"
    arguments = run_arguments(server, out, "-i", "tas20", "--concurrency", CONCURRENCY)
    with start(arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))) as process:
        message = process.communicate(timeout=120)[1]
    assert process.returncode == 3 and "disk space" in message and "Traceback" not in message
    assert 0 < len(server.calls) - CONCURRENCY <= stored_replies(out) < 200
    assert (cli(*arguments).code, stored_replies(out)) == (0, 200)


def test_a_newer_format_is_refused_and_left_alone(cli, serve, tmp_path):
    with write_study(tmp_path):
        pass
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (tmp_path / "study.sqlite").read_bytes()
    for refused in (cli("scores", tmp_path), cli(*run_arguments(serve("Agree"), tmp_path))):
        assert refused.code == 2 and "Upgrade" in refused.err
    assert (tmp_path / "study.sqlite").read_bytes() == before


@pytest.mark.parametrize("content", [None, b"not a database, but somebody's notes" * 50])
def test_a_folder_without_a_study_is_named(cli, tmp_path, content):
    if content:
        (tmp_path / "study.sqlite").write_bytes(content)
    refused = cli("scores", tmp_path)
    assert refused.code == 2 and "study.sqlite" in refused.err
