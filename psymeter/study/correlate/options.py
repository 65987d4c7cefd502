"""How the inputs of a correlation are to be read."""

from dataclasses import dataclass

from psymeter.analysis.questionnaires.points import Scoring
from psymeter.files.tables import DEFAULT_ENCODING


@dataclass(frozen=True)
class InputOptions:
    scoring: Scoring = "likeliest"
    keep_uninterpretable: bool = False
    by: str | None = None  # a table's column of prompts
    missing: tuple[str, ...] = ()  # what stands for no value in a table
    encoding: str = DEFAULT_ENCODING
    sheet: str | None = None
