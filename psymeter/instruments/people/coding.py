"""What the user says stands for each option on a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from psymeter.core.errors import InputError
from psymeter.files.tables import parse_number
from psymeter.instruments.schema import Instrument

POINTS = "points"
_RANGE = re.compile(r"([+-]?\d{1,3})\s*(?:-|–|\.\.|:|to)\s*([+-]?\d{1,3})")

Numbers = tuple[float, ...]  # the sheet's number for each option, in the key's order


@dataclass(frozen=True)
class Coding:
    numbers: Numbers = ()
    words: tuple[str, ...] = ()
    is_points: bool = False


def parse_coding(key: Instrument, coding: str | Sequence[str | float] | None) -> Coding:
    """From "1-5", "4-1", "points", or a list of the sheet's numbers or words in the order of the key's options."""
    if coding is None:
        return Coding()
    if isinstance(coding, str) and coding.strip().casefold() == POINTS:
        return Coding(is_points=True)
    if isinstance(coding, str) and (ends := _RANGE.fullmatch(coding.strip())):
        first, last = int(ends[1]), int(ends[2])
        run = list(range(first, last + 1) if first < last else range(first, last - 1, -1))
        skips_zero = first * last < 0 and len(run) == len(key.options) + 1
        coding = [number for number in run if number or not skips_zero]
    values = [str(value).strip() for value in (coding.split(",") if isinstance(coding, str) else coding)]
    if not len(values) == len({value.casefold() for value in values if value}) == len(key.options):
        raise InputError(
            f"--coding needs a different value for each of the {len(key.options)} options of the {key.label}, in this "
            f"order: {', '.join(key.options)}. Give a range, as in 1-{len(key.options)}, or a list with commas."
        )
    numbers = tuple(number for number in map(parse_number, values) if number is not None and number == number)
    return Coding(numbers=numbers) if len(set(numbers)) == len(values) else Coding(words=tuple(values))
