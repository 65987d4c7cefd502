"""One `[[dialogues]]` table of a study file."""

import re
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from psymeter.files import Record, suggest
from psymeter.models.spec import ModelSpec

BenchmarkName = Literal["heartbench", "sage", "anthrobench", "companion"]
Language = Literal["en", "zh"]
RoleSwap = Literal["paper", "upstream"]

BENCHMARK_NAMES: tuple[str, ...] = get_args(BenchmarkName)
BUILTIN = "builtin"
OFFICIAL = "official"


class DialogueSettings(Record):
    benchmark: BenchmarkName
    cases: str = Field(default=BUILTIN, min_length=1)  # "builtin", "official" or a path
    limit: int | None = Field(default=None, ge=1)
    language: Language | None = None  # None takes the cases of both
    simulator: ModelSpec | None = None
    judges: tuple[ModelSpec, ...] = Field(default=(), max_length=20)
    samples: int = Field(default=1, ge=1, le=25)  # how often each judge is asked each question
    turns: int | None = Field(default=None, ge=1, le=200)  # None takes the protocol's own
    role_swap: RoleSwap = "paper"
    ratings: tuple[str, ...] = ()  # instruments that the simulated partner fills in afterwards
    describe: bool = False  # whether the partner also describes the subject, for AnthroScore

    @field_validator("benchmark", mode="before")
    @classmethod
    def _check_benchmark(cls, value: Any) -> str:
        name = re.sub(r"[-_ ]", "", str(value)).lower().replace("companionbench", "companion")
        if name not in BENCHMARK_NAMES:
            raise ValueError(
                f"unknown benchmark '{value}'.{suggest(name, BENCHMARK_NAMES)} Name one of {', '.join(BENCHMARK_NAMES)}"
            )
        return name

    @field_validator("cases")
    @classmethod
    def _check_cases(cls, value: str) -> str:
        name = value.lower().replace("-", "")
        return name if name in (BUILTIN, OFFICIAL) else value

    @field_validator("judges", "ratings", mode="before")
    @classmethod
    def _one_as_list(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str | dict) else value
