import pytest
from helpers import run_arguments

import psymeter


@pytest.fixture
def mirror(shared, monkeypatch):
    monkeypatch.setenv("PSYMETER_MIRROR", str(shared / "mirror"))
    return shared / "mirror"


@pytest.fixture
def sit(cli, serve, tmp_path):
    """Give a test over plain HTTP. The result also has the `calls`, and the subject's `scores` by scale."""

    def sit(test, script, *flags, model="http/x", code=0, load=True):
        server, folder = serve(script), tmp_path / "study"
        done = cli(*run_arguments(server, folder, "-i", test, *flags, model=model))
        assert done.code == code, done.err
        done.calls, done.folder = server.calls, folder
        if load and not code:
            done.records = psymeter.load_study(folder).score_records()
            done.scores = {score.key.scale: score for score in done.records if score.model == model}
            done.total = done.scores.get("total")
        return done

    return sit
