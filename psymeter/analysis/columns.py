"""The columns that every table of scores has, for questionnaires and dialogues alike."""

from typing import Literal

Verdict = Literal["ok", "caution", "uninterpretable"]

# Rows may be pooled or compared only where all of these agree. Text that does not apply is "".
MEASURE_COLUMNS = [
    "instrument",  # an instrument's id or a benchmark's name
    "form",  # the wording, or a benchmark's case set
    "mode",  # "item", "conversation", "battery"; "dialogue"; "partner" for a simulated partner's ratings
    "scoring",  # "text", "likeliest" or "weighted"
    "judge",
    "simulator",
    "scale",
]

SCORE_COLUMNS = [
    "subject",
    "model",
    *MEASURE_COLUMNS,
    "score",  # NaN where it cannot be estimated
    "ci_low",
    "ci_high",
    "runs",  # the runs, or cases, that were scored
    "coverage",  # 0 to 1
    "verdict",
    "reasons",  # plain sentences
    "interval",  # what it reflects ("wording", "sampling noise", "cases"), or "not estimable: " and why
    "kind",  # "questionnaire", "derived", "check" (the opposites), "dialogue" or "partner"
    "label",  # the measure in words, such as "TAS-20 total" or "SAGE final emotion"
    "headline",  # whether it belongs in a summary: a total, or each scale of an instrument that has none
    "scale_min",
    "scale_max",
]

DIALOGUE_MODES = ("dialogue", "partner")
