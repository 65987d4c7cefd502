"""`psymeter scores` on 100,000 and 1,000,000 stored replies: time and peak memory of the whole process.

    python benchmarks/scoring_speed.py

Of the made-up replies, seven in ten are a bare option and the rest are sentences, each of them different.
"""

import os
import random
import subprocess
import sys
import tempfile
import time

from psymeter.administer.phrasing import phrasing_for
from psymeter.administer.questionnaire import Questionnaire
from psymeter.instruments.bank import DEFAULT_INSTRUMENTS, load_instrument
from psymeter.models.interface import Prompt, Reply
from psymeter.models.spec import Subject
from psymeter.store.records import RequestKey
from psymeter.store.writer import write_study

RUNS = 10
SENTENCES = [
    "**{}**\n\nThat fits how I tend to respond in case {}.",
    "As an AI I have no feelings, but I'd say: {}. ({})",
]


def fill(folder, replies):
    chance, made = random.Random(0), 0
    instruments = [load_instrument(name, form="open") for name in DEFAULT_INSTRUMENTS]
    questionnaires = [Questionnaire(instrument=each, phrasing=phrasing_for(each)) for each in instruments]
    with write_study(folder) as study:
        while made < replies:
            subject = Subject(model=f"made-up/{made}")
            for each in questionnaires:
                study.assign(subject, each.task, {"runs": RUNS})
                ids = subject.id, each.task.id
                for run, position in ((run, position) for run in range(RUNS) for position in each.asked):
                    option = chance.choice(each.instrument.options_of(position))
                    text = option if chance.random() < 0.7 else chance.choice(SENTENCES).format(option, f"x{made}")
                    study.add(RequestKey(*ids, str(run), position + 1), subject.model, Prompt(()), Reply(text))
                    made += 1
    return made


def measure(replies):
    with tempfile.TemporaryDirectory() as folder:
        made = fill(folder, replies)
        command = [sys.executable, "-m", "psymeter", "scores", folder, "--format", "csv"]
        began = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - began
    assert status == 0
    print(f"{made:,} replies: {seconds:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB")
    return seconds


if __name__ == "__main__":
    small, large = measure(100_000), measure(1_000_000)
    print(f"Ten times the replies take {large / small:.1f} times as long.")
