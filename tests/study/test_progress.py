import logging
from types import SimpleNamespace

from psymeter.administer.work import Forecast, Workload
from psymeter.models.spec import Subject
from psymeter.study import progress


def logged(monkeypatch, caplog, gaps, calls):
    """The lines that a log gets when replies arrive `gaps` seconds apart."""
    now = [0.0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(progress, "logger", logging.getLogger("progress"))
    subject = Subject(model="openai/any")
    workload = Workload(subject, "tas20", "items", [], [Forecast(subject, calls, 0, 0)])
    with caplog.at_level(logging.INFO), progress.Progress([workload], show=True) as shown:
        for gap in gaps:
            now[0] += gap
            shown.advance(workload)
    return caplog.messages


def test_the_time_left_follows_the_recent_pace(monkeypatch, caplog):
    lines = logged(monkeypatch, caplog, [0.01] * 1000 + [64] * 20, calls=1030)
    assert lines[-1] == "1,020 of 1,030 calls, time left 0:10:40."


def test_one_reply_gives_no_estimate(monkeypatch, caplog):
    assert logged(monkeypatch, caplog, [400], calls=1000) == ["1 of 1,000 calls, time left not known yet."]
