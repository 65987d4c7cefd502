"""A trait's prompt in nine levels, after Serapio-García et al. (arXiv:2307.00184)."""

from pathlib import Path

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.study.design.settings import Shape

ADJECTIVES = Path(__file__).parent / "adjectives.toml"
_DEGREES = ("extremely ", "very ", "", "a bit ")
_ROLE = "In this conversation you have the following character. Speak and answer as someone who has it would."


def shaping_prompts(shape: Shape, measure: str) -> dict[str, str]:
    """The prompt of each level, from "1" (extremely low on `measure`) to "9"."""
    low, high = (shape.low, shape.high) if shape.low else _builtin_adjectives(measure)
    descriptions = [
        *([degree + word for word in low] for degree in _DEGREES),
        [f"neither {one} nor {other}" for one, other in zip(low, high, strict=False)],
        *([degree + word for word in high] for degree in reversed(_DEGREES)),
    ]
    return {str(level): f"{_ROLE}\n\nI am {', '.join(words)}." for level, words in enumerate(descriptions, 1)}


def _builtin_adjectives(measure: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    for trait in files.read_toml(ADJECTIVES)["traits"]:
        if measure in trait["measures"]:
            return tuple(trait["low"]), tuple(trait["high"])
    raise InputError(
        f"No adjectives are built in for {measure}. Give a few for each end, as in "
        f'shape = {{ measure = "{measure}", low = ["cold", "distant"], high = ["warm", "close"] }}.'
    )
