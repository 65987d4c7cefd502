"""AnthroScore of the descriptions that simulated partners gave in a study."""

import math
from collections.abc import Iterable

import pandas as pd

from psymeter.analysis.observed.anthroscore import ENTITIES, anthroscore
from psymeter.core.errors import InputError
from psymeter.core.estimates import mean_estimate
from psymeter.dialogue.results import RESULT_COLUMNS, DialogueResult

_SUMMARY_COLUMNS = ["descriptions", "scored", "score", "ci_low", "ci_high", "interval"]


def description_scores(results: Iterable[DialogueResult], *, entities: Iterable[str] = ENTITIES) -> pd.DataFrame:
    """A row for each description, with its AnthroScore. It runs roberta-base."""
    rows = [
        (*result.names, case, dialogue.description)
        for result in results
        for case, dialogue in result.dialogues.items()
        if dialogue.description
    ]
    if not rows:
        raise InputError(
            "The study holds no descriptions by simulated partners. Run a dialogue benchmark on it with --describe, "
            "or `describe = true` in the study file; stored transcripts are reused."
        )
    described = pd.DataFrame(rows, columns=[*RESULT_COLUMNS, "case", "text"])
    return described.join(anthroscore(described["text"], entities=entities).drop(columns="text"))


def description_summary(described: pd.DataFrame) -> pd.DataFrame:
    """From `description_scores`, a row for each subject and benchmark: the mean, with its interval over cases."""
    rows = []
    for names, scores in described.groupby(RESULT_COLUMNS, sort=False)["anthroscore"]:
        mean = mean_estimate(scores.tolist(), -math.inf, math.inf)
        rows.append((*names, len(scores), int(scores.count()), mean.value, mean.low, mean.high, mean.interval))
    return pd.DataFrame(rows, columns=[*RESULT_COLUMNS, *_SUMMARY_COLUMNS])
