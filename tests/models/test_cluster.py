"""A real Dask scheduler and worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from helpers import FIVE, run_arguments, score_rows, stored_replies, write_instrument

from psymeter import load_study
from psymeter.core.hashing import digest


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # two workers share two cores
    file = tmp_path / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    with ExitStack() as stack:

        def start(*arguments, **variables):
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | variables, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1", LAB=f"key-of-worker-{n}") for n in range(2)]
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, workers=workers)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_workers_use_their_own_keys_and_a_killed_one_changes_no_score(cli, serve, cluster, tmp_path):
    def answer(call):
        return FIVE[int(digest(call.last), 16) % 5]

    def answer_and_kill(call):
        if call.number == 100:
            cluster.workers[0].kill()
        return answer(call)

    cli(*run_arguments(serve(answer), tmp_path / "alone", "-i", "tas20"))
    server, more = serve(answer_and_kill), ("-i", "tas20", "--api-key-env", "LAB", "--scheduler", cluster.address)
    done = cli(*run_arguments(server, tmp_path / "spread", *more))
    assert done.code == 0, done.err
    assert score_rows(cli, tmp_path / "spread") == score_rows(cli, tmp_path / "alone")
    assert {call.headers["Authorization"][-8:] for call in server.calls} == {"worker-0", "worker-1"}
    assert len(server.calls) <= 200 + 8


@pytest.mark.real_model
def test_an_in_process_model_gives_the_same_answers_when_a_worker_is_killed(cli, cluster, tmp_path):
    model, spread = "local/HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "spread"
    arguments = ("run", "--model", model, "-i", write_instrument(tmp_path, 20), "--no-report", "--out")
    cli(*arguments, tmp_path / "alone")
    cli(*arguments, spread, "--runs", 1)
    with subprocess.Popen(
        [sys.executable, "-m", "psymeter", *arguments, spread, "--scheduler", cluster.address]
    ) as run:
        wait_until(lambda: run.poll() is not None or stored_replies(spread) > 20)
        cluster.workers[0].kill()
        assert stored_replies(spread) < 200
    assert run.returncode == 0
    weights = [load_study(tmp_path / name).sheets[0].weights for name in ("alone", "spread")]
    assert weights[1] == pytest.approx(weights[0], rel=1e-3)
