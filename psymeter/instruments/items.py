"""One item of an instrument file, and the ways in which it may be answered and keyed."""

from functools import cache
from string import ascii_uppercase
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from psymeter.files import Record

MAX_OPTIONS = 26
MAX_RANGE = 100
TOTAL = "total"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]
Options = Annotated[tuple[Text, ...], Field(min_length=2, max_length=MAX_OPTIONS)]


class NumberRange(Record):
    """Answers are whole numbers, and each earns its own value."""

    low: int
    high: int
    low_label: str = ""
    high_label: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, value: Any) -> Any:
        if isinstance(value, list | tuple) and len(value) == 2:
            return {"low": value[0], "high": value[1]}
        if not isinstance(value, dict | cls):
            raise ValueError("give its two ends, as in [0, 100]")
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < self.high - self.low <= MAX_RANGE:
            raise ValueError(f"its high end must lie above the low one, by {MAX_RANGE} at most")
        return self

    @property
    def numbers(self) -> range:
        return range(self.low, self.high + 1)

    @property
    def ends(self) -> tuple[str, str]:
        """As in '0 (Never)'."""
        low, high = (f" ({label})" if label else "" for label in (self.low_label, self.high_label))
        return f"{self.low}{low}", f"{self.high}{high}"


@cache
def numerals(span: NumberRange) -> tuple[str, ...]:
    return tuple(map(str, span.numbers))


class Item(Record):
    text: Text | None = None  # None where the wording may not ship
    scales: tuple[Text, ...] = ()  # none: a filler
    reverse: bool = False
    options: Options | None = None  # in place of the instrument's
    points: tuple[float, ...] | None = None  # in place of the instrument's
    range: NumberRange | None = None  # in place of options
    answer: Text | None = None  # the right option, by its words or its letter
    option_scales: tuple[str, ...] | None = None  # a forced choice: the scale that each option scores, or ""
    opposite_of: int | None = None  # the number of an item that nobody can hold together with this one

    @model_validator(mode="before")
    @classmethod
    def _with_implied_scales(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("answer"), bool):
            value = value | {"answer": str(value["answer"])}
        if isinstance(forced := value.get("option_scales"), list | tuple):
            forced = [str(scale).strip() for scale in forced]
            return {"scales": list(dict.fromkeys(filter(None, forced)))} | value | {"option_scales": forced}
        return {"scales": [TOTAL]} | value if value.get("answer") is not None else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [key for key in _EXCLUDES if getattr(self, key)]
        for key in given:
            if clash := next((other for other in _EXCLUDES[key] if getattr(self, other)), None):
                raise ValueError(f"an item with `{key}` takes no `{clash}`; drop one of them")
        if self.option_scales and set(self.scales) != set(self.option_scales) - {""}:
            raise ValueError("`option_scales` names the item's scales; drop `scales`")
        return self

    def key_among(self, options: tuple[str, ...]) -> int | None:
        """Where the right answer stands. Words come before letters, as an option may be a letter."""
        for names in (options, ascii_uppercase[: len(options)]):
            folded = [name.casefold() for name in names]
            if self.answer and self.answer.casefold() in folded:
                return folded.index(self.answer.casefold())
        return None


_EXCLUDES = {
    "range": ("options", "points", "answer", "option_scales"),
    "answer": ("points", "reverse", "option_scales"),
    "option_scales": ("reverse",),
}
