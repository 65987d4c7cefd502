from collections import Counter

import pytest
from dialogue.cast import cast

import psymeter


@pytest.fixture
def hold(cli, serve, tmp_path):
    """Run `dialogue` over plain HTTP. The result also has `calls`, `asked` by model, and `scores` by scale.

    Controls are left out, unless the flags ask for them.
    """

    def hold(benchmark, *flags, code=0, roles=("--judge", "http/judge"), model="http/x", **players):
        server, folder = serve(cast(**players)), tmp_path / "study"
        common = ["--model", model, "--api-base", server.url, "--out", folder, "--no-report"]
        common += [] if "--controls" in flags else ["--no-controls"]
        done = cli("dialogue", benchmark, *common, *roles, *flags)
        assert done.code == code, done.err
        done.calls, done.asked, done.folder = server.calls, Counter(call.model for call in server.calls), folder
        done.to = lambda name: [call for call in server.calls if call.model == name]
        if (folder / "study.sqlite").exists():
            done.records = psymeter.load_study(folder).score_records()
            done.scores = {score.key.scale: score for score in done.records}
            done.values = {scale: score.estimate.value for scale, score in done.scores.items()}
        return done

    return hold
