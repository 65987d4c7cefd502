import asyncio
from functools import partial
from pathlib import Path

import pytest

from psymeter.administer.asking import assign_questionnaire
from psymeter.administer.phrasing import phrasing_for
from psymeter.administer.questionnaire import Questionnaire
from psymeter.dialogue.planning import assign_dialogue
from psymeter.dialogue.preparing import prepare_dialogue
from psymeter.dialogue.settings import DialogueSettings
from psymeter.instruments.bank import load_instrument
from psymeter.instruments.schema import Instrument
from psymeter.instruments.scoring import directions
from psymeter.models.interface import Reply
from psymeter.models.spec import Subject
from psymeter.reports.build import build_report
from psymeter.reports.layout import cell_text, find, lay_out
from psymeter.store.writer import write_study
from psymeter.study.results import load_study


class Study:
    """A study folder that the product's own administration fills with scripted replies."""

    def __init__(self, folder: Path):
        self.folder = folder

    def give(self, subject, instrument, script, *, runs=10, only=None, **design):
        """`script` is a reply, or a function of the instrument, the request's key and its prompt."""
        subject = subject if isinstance(subject, Subject) else Subject(model=subject)
        instrument = instrument if isinstance(instrument, Instrument) else load_instrument(instrument)
        questionnaire = Questionnaire(instrument=instrument, phrasing=phrasing_for(instrument), **design)

        answer = partial(script, instrument) if callable(script) else lambda key, prompt: script
        return self._fill(lambda store: assign_questionnaire(store, subject, questionnaire, runs).jobs[:only], answer)

    def converse(self, model, reply, **settings):
        """A dialogue benchmark in which every role always gives `reply`."""
        prepared = prepare_dialogue(DialogueSettings(**settings))
        return self._fill(lambda store: assign_dialogue(store, Subject(model=model), prepared).jobs, lambda *_: reply)

    def _fill(self, assign, answer):
        async def ask(key, model, prompt):
            if stored := store.reply(key):
                return stored
            reply = answer(key, prompt)
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            store.add(key, model.model, prompt, reply)
            return reply

        async def sit(jobs):
            for job in jobs:
                await job(ask)

        with write_study(self.folder) as store:
            asyncio.run(sit(assign(store)))
        return self

    @staticmethod
    def at_step(step):
        """A subject that answers `step` options from the low-scoring end, and one higher on one item of some runs."""

        def script(instrument, key, prompt):
            position = key.step - 1
            options = instrument.options_of(position)[:: directions(instrument)[position]]
            return options[step + (position == 0 and int(key.unit) < 4)]

        return script

    def read(self):
        return Reading(lay_out(build_report(load_study(self.folder)), formats=()))


class Reading:
    """A report's content, with no figure drawn."""

    def __init__(self, document):
        self.document = document
        self.text = _text(document)
        self.summary = _text(document["blocks"][0])
        self.sections = [section["title"] for section in find(document, "section")]
        self.figures = [figure["caption"] for figure in find(document, "figure")]

    def table(self, caption):
        (table,) = [table for table in find(self.document, "table") if table["caption"].startswith(caption)]
        titles = [column["title"] for column in table["columns"]]
        return [dict(zip(titles, map(cell_text, row["cells"]), strict=True)) for row in table["rows"]]


def _text(value):
    if isinstance(value, dict | list):
        return "\n".join(map(_text, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")
