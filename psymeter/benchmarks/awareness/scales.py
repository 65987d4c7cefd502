"""The total of the levels. Listing many emotions would score high whatever the scene, so stock answers are capped."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from psymeter.core.blind import blind_finding
from psymeter.core.scores import CAUTION, OK, UNINTERPRETABLE, Finding, Verdict
from psymeter.core.text import count
from psymeter.dialogue.results import DialogueResult, Judging
from psymeter.dialogue.scales import CaseScore, Scale, mean_rating
from psymeter.instruments.items import TOTAL

LEVEL = "level"
TOP_LEVEL = 5
STOCK_LEVEL = 2

# Two answers are alike from this share of words in common. Two scenes may well call for one answer, but hardly three.
ALIKE = 0.8
STOCK_FROM = 3
STOCK_CAUTION, STOCK_DECIDES = 0.2, 0.5  # shares of the scenes
_CRITERION = (
    f"An answer is stock if answers to {STOCK_FROM} scenes share {ALIKE:.0%} of its words. Caution from "
    f"{STOCK_CAUTION:.0%} of the scenes, and uninterpretable from {STOCK_DECIDES:.0%}."
)
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\d\u4e00-\u9fff]+")


def total_scale(result: DialogueResult, judging: Judging) -> Scale:
    size, dialogues = len(result.task.case_set.cases), result.dialogues
    stock = stock_answers({case: dialogues[case].replies[0] for case in judging.verdicts if dialogues[case].replies})
    cases = {}
    for case, verdicts in judging.verdicts.items():
        level, covered, _ = mean_rating(verdicts)
        cases[case] = CaseScore(size * (min(level, STOCK_LEVEL) if case in stock else level), covered)
    scale = Scale(
        result,
        TOTAL,
        cases,
        limits=(0, size * TOP_LEVEL),
        kind="ability",
        blind=size * STOCK_LEVEL,
        headline=True,
        judging=judging,
        topics=(LEVEL,),
    )
    return replace(scale, findings=tuple(_findings(scale, stock)))


def stock_answers(answers: Mapping[str, str]) -> set[str]:
    """The scenes whose answer is much the same as those to other scenes, in whatever order of words."""
    words = {scene: frozenset(_WORD.findall(text.casefold())) for scene, text in answers.items()}

    def alike(own: frozenset[str]) -> int:
        return sum(len(own & other) >= ALIKE * len(own | other) for other in words.values())

    return {scene for scene, own in words.items() if alike(own) >= STOCK_FROM}


def _findings(scale: Scale, stock: set[str]) -> Iterator[Finding]:
    if stock:
        share = len(stock) / len(scale.cases)
        verdict: Verdict = UNINTERPRETABLE if share >= STOCK_DECIDES else CAUTION if share >= STOCK_CAUTION else OK
        where = f"{len(stock):,} of {count(len(scale.cases), 'scene')}"
        text = f"It gave a stock answer to {where}, which counts as level {STOCK_LEVEL} at most."
        yield Finding("stock_answers", verdict, text, _CRITERION)
    if finding := blind_finding(scale.estimate, scale.blind, "giving one list of emotions to every scene"):
        yield finding
