"""A distance on a scale as users state it: in points, or as a percentage of the scale's range."""

import math
from typing import NamedTuple, Self

from psymeter.core.errors import InputError


class Amount(NamedTuple):
    size: float
    is_percent: bool

    @classmethod
    def parse(cls, given: str | float, what: str) -> Self:
        text = str(given).strip()
        try:
            size = float(text.removesuffix("%"))
        except ValueError:
            size = math.nan
        if not 0 <= size < math.inf:
            raise InputError(f"The {what} '{text}' is not a distance. Give points (2.5) or a share of the scale (5%).")
        return cls(size, text.endswith("%"))

    def points(self, span: float) -> float:
        return self.size * span / 100 if self.is_percent else self.size
