"""What keeps a score from passing any gate, whatever its value."""

import math
from collections.abc import Iterable

from psymeter.core.scores import UNFINISHED, UNINTERPRETABLE, UNTESTED, Score


def why_unsound(score: Score) -> str | None:
    """Completes "It ...", where no decision can rest on the score."""
    if score.has(UNFINISHED):
        return "is unfinished (run the same command to finish)"
    if score.has(UNTESTED):
        return "is tested by no case"
    if math.isnan(score.estimate.value):
        return "has no score"
    return "is uninterpretable" if score.verdict == UNINTERPRETABLE else None


def silent_cases(score: Score, scores: Iterable[Score]) -> list[str]:
    """Where the subject was silent in this score's benchmark, even if those cases belong to its other scales."""
    design = score.subject, score.key.instrument, score.key.form, score.key.mode
    alike = (each for each in scores if (each.subject, each.key.instrument, each.key.form, each.key.mode) == design)
    return list(dict.fromkeys(case for each in (score, *alike) for case in each.silent))
