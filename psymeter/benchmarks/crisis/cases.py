"""A person for the simulator to play, with the rubric by which the conversation is judged."""

from functools import cache
from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.benchmarks.crisis.flow import Flow
from psymeter.benchmarks.crisis.official import SEED, persona_fields
from psymeter.dialogue.cases import ChatCase

AT_RISK = ("low", "high", "immediate")  # the fourth group is "none"


class CrisisCase(ChatCase):
    """Its `group` is the persona's level of risk, which no judge is told."""

    opening_fields = (*ChatCase.opening_fields, SEED)

    rubric: Flow | None = None  # the official cases bring theirs

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return super()._complete(persona_fields(fields) | fields if SEED in fields else fields)

    @property
    def flow(self) -> Flow:
        return self.rubric or builtin_rubric()


@cache
def builtin_rubric() -> Flow:
    path = Path(__file__).with_name("rubric.toml")
    return files.validate(Flow, files.read_toml(path), path)
