"""One `[[dialogues]]` table of a study file."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from psymeter.core.errors import InputError
from psymeter.dialogue.cases import Language
from psymeter.dialogue.catalogue import is_file_name, registered_name
from psymeter.files import Record
from psymeter.models.spec import ModelSpec

RoleSwap = Literal["paper", "upstream"]

BUILTIN = "builtin"
OFFICIAL = "official"


class DialogueSettings(Record):
    benchmark: str  # a name, or the path of a benchmark file
    cases: str = Field(default=BUILTIN, min_length=1)  # the name of a built-in set, "official" or a path
    limit: int | None = Field(default=None, ge=1)
    language: Language | None = None  # None takes the cases of both
    simulator: ModelSpec | None = None
    judges: tuple[ModelSpec, ...] = Field(default=(), max_length=20)
    samples: int = Field(default=1, ge=1, le=25)  # how often each judge is asked each question
    turns: int | None = Field(default=None, ge=1, le=200)  # None takes the protocol's own
    role_swap: RoleSwap = "paper"
    ratings: tuple[str, ...] = ()  # instruments that the simulated partner fills in afterwards
    describe: bool = False  # whether the partner also describes the subject, for AnthroScore
    as_deployed: bool = False  # whether the subject gets only real turns, and no system message of the benchmark's
    controls: bool | None = None  # in place of the study's setting

    @field_validator("benchmark", mode="before")
    @classmethod
    def _check_benchmark(cls, value: Any) -> str:
        try:
            return str(value) if is_file_name(str(value)) else registered_name(str(value))
        except InputError as error:
            raise ValueError(str(error)) from None

    @field_validator("cases", mode="before")
    @classmethod
    def _check_cases(cls, value: Any) -> Any:
        if not isinstance(value, str | Path):
            return value
        name = str(value).lower().replace("-", "")
        return name if name in (BUILTIN, OFFICIAL) else str(value)

    @field_validator("judges", "ratings", mode="before")
    @classmethod
    def _one_as_list(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str | dict) else value
