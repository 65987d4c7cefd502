"""The `[design]` table of a study file: factors, and the levels of each."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, ValidationInfo, field_validator, model_validator

from psymeter.administer.questionnaire import Mode
from psymeter.files import Record
from psymeter.instruments.schema import Name, Text
from psymeter.models.spec import UNSET
from psymeter.study.design.texts import names_a_file

WORDS_IN_A_NAME = 5
MAX_LEVEL_LENGTH = 60

Level = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LEVEL_LENGTH)]
Temperature = Annotated[float, Field(ge=0)] | Literal["unset"]


class Context(Record):
    """Turns that come before each item: a file's, those of a dialogue that the subject held, or none."""

    file: str = ""
    dialogue: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] = ""  # a benchmark
    case: str | None = None  # which of its dialogues; None takes the first
    turns: int | None = Field(default=None, ge=0)  # None takes them all

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": str(value).strip()} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file and self.dialogue:
            raise ValueError("a context is a file or a dialogue; drop one of them")
        if (self.case and not self.dialogue) or (self.turns and not self.file and not self.dialogue):
            raise ValueError('say whose turns these are, as in dialogue = "BENCHMARK"')
        return self


class Shape(Record):
    """A trait that the prompt asks for in nine levels. Built-in headline scales need no adjectives."""

    measure: Text
    low: tuple[Text, ...] = ()
    high: tuple[Text, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_measure(cls, value: Any) -> Any:
        return {"measure": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.low) != bool(self.high):
            raise ValueError("give adjectives for both ends, as `low` and `high`")
        return self


class Design(Record):
    """Each factor is a table of named levels, or a list, whose levels are named after their values."""

    prompt: dict[Level, str] = {}  # text or a file, which follows the subject's own system prompt
    temperature: dict[Level, Temperature] = {}
    shape: Shape | None = None
    context: dict[Level, Context] = {}
    form: dict[Level, Name] = {}
    mode: dict[Level, Mode] = {}
    instruction: dict[Level, tuple[str, ...]] = {}  # texts or files, in place of the form's own

    @field_validator("prompt", "temperature", "context", "form", "mode", "instruction", mode="before")
    @classmethod
    def _as_named_levels(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, dict | list | tuple) or not value:
            raise ValueError('give its levels as a list, or by name, as in { plain = "", warm = "Be warm." }')
        factor = info.field_name
        if factor in ("form", "mode") and isinstance(value, dict):
            raise ValueError(f"a {factor} has a name of its own, so give these as a list")
        if factor == "mode":
            value = [str(mode).strip().lower() for mode in value]
        levels = value if isinstance(value, dict) else _named(value)
        levels = {name: str(level) if isinstance(level, Path) else level for name, level in levels.items()}
        if factor == "instruction":
            return {name: [level] if isinstance(level, str) else level for name, level in levels.items()}
        return levels

    @property
    def changes_questionnaires_only(self) -> list[str]:
        return [factor for factor in ("context", "form", "mode", "instruction") if getattr(self, factor)]


def _named(values: list[Any] | tuple[Any, ...]) -> dict[str, Any]:
    levels: dict[str, Any] = {}
    for value in values:
        name = _name_of(value)
        if name in levels:
            raise ValueError(
                f"two levels would be named '{name}'. Drop one, or name them, as in {{ a = ..., b = ... }}"
            )
        levels[name] = value
    return levels


def _name_of(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{value:g}"
    if not isinstance(value, str | Path):
        raise ValueError("such levels need names, as in { before = ..., after = ... }")
    if isinstance(value, Path) or names_a_file(value):
        return Path(value).stem[:MAX_LEVEL_LENGTH]
    if value.strip().lower() == UNSET:
        return UNSET
    return " ".join(value.split()[:WORDS_IN_A_NAME])[:MAX_LEVEL_LENGTH].rstrip(".,") or "none"
