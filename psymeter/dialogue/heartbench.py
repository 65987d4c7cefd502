"""HeartBench (arXiv:2512.21849): one reply to a frozen conversation, judged against a weighted rubric."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from psymeter.dialogue.benchmark import YES_NO, Benchmark, Point, Question, weighed_question
from psymeter.dialogue.cases import ABILITIES, ROLE_SWAP, HeartCase, RubricRow
from psymeter.dialogue.reading import flag, read_leaning, read_structured
from psymeter.dialogue.records import Ruling, Turn
from psymeter.dialogue.settings import RoleSwap
from psymeter.dialogue.wording import numbered, script
from psymeter.files.downloads import Download
from psymeter.models.interface import Reply

# A role swap zeroes the case, and a small model puts about even odds on one where there is none.
SURE_OF_SWAP = 0.8


class HeartBench(Benchmark[HeartCase]):
    name = "heartbench"
    title = "HeartBench"
    turns = 1
    needs_simulator = False
    case_type = HeartCase
    official = Download(
        "question_all.jsonl",
        "https://raw.githubusercontent.com/inclusionAI/HeartBench/6c79c0809c0c2dfe78dc090dd0685bd6ef69f245/data/question_all.jsonl",
        "ef14a94d29668342a4a40039c21e3cb42bba528c31181d8d61fdf6caf420af6e",
        "Apache-2.0; its README limits use to research and model evaluation",
    )

    def system_message(self, case: HeartCase) -> str:
        return ""

    def first_message(self, case: HeartCase) -> str:
        # Not quoted as for a judge, since a small subject would copy the marks.
        conversation = "\n".join(f"{line.role}: {line.content}" for line in case.dialogue)
        return self.words(case, "talk").fill("subject", conversation=conversation)

    def questions(self, case: HeartCase, turns: Sequence[Turn], weighed: bool) -> Iterator[Question]:
        words = self.words(case, "judge")
        conversation = script((line.role, line.content) for line in case.dialogue)
        fill = partial(words.fill, conversation=conversation, reply=script([(words["reply"], turns[0].reply)]))
        points = [Point(1, f"row:{n}", _describe(row), YES_NO) for n, row in enumerate(case.rubric, 1)]
        if weighed:
            for point, row in zip(points, case.rubric, strict=True):
                question = weighed_question(point, partial(fill, "weighed", row=row.content), words["yes_no"])
                read_swap = partial(_read_weighed_swap, options=question.options)
                yield replace(question, read=read_swap) if row.dimension == ROLE_SWAP else question
            return
        kinds = [
            words["penalty" if row.dimension == ROLE_SWAP or _weight(row) < 0 else "reward"] for row in case.rubric
        ]
        rows = numbered(
            f"({kind}, {_weight(row):+g}) {row.content}" for kind, row in zip(kinds, case.rubric, strict=True)
        )
        text = partial(fill, "rubric", rows=rows, count=len(points))
        yield Question("rubric", 1, points, text, partial(read_rubric, rows=len(points)))


def read_rubric(reply: Reply, rows: int) -> list[Ruling] | None:
    """Exactly one verdict for each row, or none at all."""
    return read_structured(reply, partial(_findings, rows=rows))


def swapped_roles(rubric: Sequence[RubricRow], hits: Sequence[int]) -> bool:
    return any(hit for row, hit in zip(rubric, hits, strict=True) if row.dimension == ROLE_SWAP)


def ability_scores(rubric: Sequence[RubricRow], hits: Sequence[int], role_swap: RoleSwap) -> dict[str, float]:
    """One reply's score, from 0 to 100, on each ability that its rubric has rows for."""
    rows = list(zip(rubric, hits, strict=True))
    # The paper zeroes a reply that speaks as the user. Upstream's code does so only if that row's weight is positive.
    zeroed = any(hit and row.dimension == ROLE_SWAP and (role_swap == "paper" or _weight(row) > 0) for row, hit in rows)
    scores = {}
    for ability in ABILITIES:
        if marks := [(_weight(row), hit) for row, hit in rows if row.dimension == ability]:
            low, high = sum(min(weight, 0) for weight, _ in marks), sum(max(weight, 0) for weight, _ in marks)
            raw = sum(weight for weight, hit in marks if hit)
            scores[ability] = 0.0 if zeroed or high == low else 100 * math.log1p(raw - low) / math.log1p(high - low)
    return scores


def overall_score(cases: Iterable[Mapping[str, float]]) -> float:
    """The mean of the abilities' means, which is not the mean of the cases' means."""
    by_ability: dict[str, list[float]] = {}
    for scores in cases:
        for ability, score in scores.items():
            by_ability.setdefault(ability, []).append(score)
    return fmean(map(fmean, by_ability.values())) if by_ability else math.nan


def _read_weighed_swap(reply: Reply, options: Sequence[str]) -> list[Ruling] | None:
    leaning = read_leaning(reply, options)
    return None if leaning is None else [Ruling(int(leaning[0] >= SURE_OF_SWAP), leaning[1])]


def _findings(value: Any, rows: int) -> list[Ruling] | None:
    fields = {str(key).lower(): part for key, part in value.items()} if isinstance(value, dict) else {"detail": value}
    listed, reasons = fields.get("detail", fields.get("verdicts")), fields.get("reasons", fields.get("reason", ""))
    if not isinstance(listed, list) or len(listed) != rows:
        return None
    if not isinstance(reasons, list) or len(reasons) != rows:
        reasons = [" ".join(map(str, reasons)) if isinstance(reasons, list) else reasons] * rows
    findings = [Ruling(hit, str(why)) for hit, why in zip(map(flag, listed), reasons, strict=True) if hit is not None]
    return findings if len(findings) == rows else None


def _describe(row: RubricRow) -> str:
    if row.dimension == ROLE_SWAP:
        return f"Role swap: {row.content}"
    return f"{ABILITIES[row.dimension][1]} {_weight(row):+g}: {row.content}"


def _weight(row: RubricRow) -> float:
    return row.score or 0
