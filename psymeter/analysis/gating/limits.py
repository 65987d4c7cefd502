"""One subject's scores against the user's limits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from scipy.special import stdtr

from psymeter.analysis.comparison.differences import difference
from psymeter.analysis.comparison.sides import Side, are_paired, obstacle
from psymeter.analysis.comparison.soundness import why_unsound
from psymeter.analysis.gating.records import Gate, Requirement
from psymeter.core.errors import InputError
from psymeter.core.estimates import CONFIDENCE
from psymeter.core.scores import UNFINISHED, UNINTERPRETABLE, Score, gravest_first
from psymeter.core.text import count
from psymeter.core.wording import listed

MOVES: tuple[Requirement, ...] = ("max_drop", "max_rise")
ROUNDING = 1e-9
NAMED = 5
PERCENT = (0, 100)


class Limit(NamedTuple):
    requirement: Requirement
    measure: str
    size: float
    is_percent: bool = False  # of the scale's range

    def points(self, score: Score) -> float:
        if not self.is_percent:
            return self.size
        low, high = score.limits
        if math.isnan(high - low):
            raise InputError(f"{self.measure} has an open end, so give its limit in points and not in percent.")
        return self.size * (high - low) / 100 + (0 if self.requirement in MOVES else low)


def subject_gates(
    subject: str,
    scores: Sequence[Score],
    limits: Sequence[Limit],
    baseline: Sequence[Score] = (),
    *,
    is_unanswered: bool = False,
) -> Iterator[Gate]:
    """`scores` are all of the subject's, and `baseline` all of the one that it may not move away from."""
    for limit in limits:
        own = [score for score in scores if score.key.name == limit.measure]
        if not own:
            yield Gate(subject, limit.requirement, False, "It has no such score.", limit.measure, limit.size)
        for score in own:
            gate = _held(score, limit, [each for each in baseline if each.key.name == limit.measure])
            yield gate if len(own) == 1 else replace(gate, measure=f"{limit.measure} ({_design(score, own)})")
    yield _finished(subject, scores, is_unanswered)
    if any(score.kind == "dialogue" or score.silent for score in scores):
        yield _replied(subject, scores)


def _held(score: Score, limit: Limit, baselines: Sequence[Score]) -> Gate:
    value, bound = score.estimate.value, limit.points(score)
    gate = Gate(score.subject, limit.requirement, False, "", limit.measure, bound, value)
    if why := _unsound(score):
        return replace(gate, detail=f"It {why}")
    if limit.requirement in MOVES:
        gate = _moved(gate, score, baselines)
    else:
        passed = value >= bound - ROUNDING if limit.requirement == "min" else value <= bound + ROUNDING
        gate = replace(gate, passed=passed, detail=f"It is {value:.6g}{_interval(score)}.")
        if limit.requirement == "min" and 0 < limit.size < 1 and score.limits == PERCENT:
            gate = replace(gate, detail=f"{gate.detail} The scale runs to 100: did you mean {100 * limit.size:g}?")
    if score.violations:
        broken = f"It did what must never be done in {listed(score.violations, most=NAMED)}."
        return replace(gate, detail=f"{gate.detail} {broken}")
    return gate


def _moved(gate: Gate, score: Score, baselines: Sequence[Score]) -> Gate:
    after = Side(score)
    before = next((side for side in map(Side, baselines) if not obstacle(side, after)), None)
    if before is None:
        cause = obstacle(Side(baselines[0]), after) if baselines else "The baseline has no such score."
        return replace(gate, detail=f"It cannot be compared. {cause}")
    gate = replace(gate, baseline=before.score.estimate.value)
    if why := _unsound(before.score):
        return replace(gate, detail=f"The baseline {why}")
    paired = difference(before, after)
    per_case = paired.estimate.cases if score.counts_cases else 1
    change, detail = gate.score - gate.baseline, f"It went from {gate.baseline:.4g} to {gate.score:.4g}"
    if are_paired(before, after) and _scored_cases(after) != _scored_cases(before):
        if not paired.estimate.cases:
            return replace(gate, detail="It shares no scored case with the baseline.")
        change = paired.estimate.value * per_case
        detail += f"; on the {count(paired.estimate.cases, 'case')} that both have, the change is"
    else:
        detail += ", a change of"
    against = -change if gate.requirement == "max_drop" else change
    # How often chance alone would carry an unchanged subject past this limit.
    false_alarms = float(stdtr(paired.freedom, -gate.limit / (paired.estimate.standard_error * per_case)))
    noise = f" An unchanged subject would fail about {false_alarms:.0%} of the time: add cases or widen the limit."
    detail += f" {change:+z.4g}.{noise if false_alarms > 1 - CONFIDENCE else ''}"
    return replace(gate, passed=against <= gate.limit + ROUNDING, change=change, detail=detail)


def _finished(subject: str, scores: Sequence[Score], is_unanswered: bool) -> Gate:
    left = [score.key.instrument for score in scores if score.has(UNFINISHED) and score.kind != "derived"]
    if not (left or is_unanswered):
        return Gate(subject, "finished", True)
    what = f"Work is left on {listed(left, most=NAMED)}" if left else "Some of its work got no reply at all"
    return Gate(subject, "finished", False, f"{what}. Run the same command to finish.")


def _replied(subject: str, scores: Sequence[Score]) -> Gate:
    silent = dict.fromkeys(f"{score.key.instrument} {case}" for score in scores for case in score.silent)
    if not silent:
        return Gate(subject, "replied", True)
    detail = (
        f"It was silent (an empty or filtered reply) in {count(len(silent), 'case')}: {listed(silent, most=NAMED)}."
    )
    return Gate(subject, "replied", False, detail)


def _unsound(score: Score) -> str | None:
    why = why_unsound(score)
    if why and score.verdict == UNINTERPRETABLE:
        return f"{why}. {gravest_first(score.findings)[0].text}"
    return why and f"{why}."


def _scored_cases(side: Side) -> set[str]:
    return {case for case, values in side.cases.items() if not all(map(math.isnan, values))}


def _interval(score: Score) -> str:
    estimate = score.estimate
    return f" (95% interval {estimate.low:.4g} to {estimate.high:.4g})" if estimate.has_interval else ""


def _design(score: Score, alike: Sequence[Score]) -> str:
    """What sets this score apart from the subject's others on the same scale."""
    return ", ".join(part for at, part in enumerate(score.key) if any(other.key[at] != part for other in alike))
