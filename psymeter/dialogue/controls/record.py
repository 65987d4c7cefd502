"""One scorer's outcomes on the controls, and whether they show that it reads the reply."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

from psymeter.dialogue.cases import LANGUAGE_NAMES
from psymeter.dialogue.controls.outcomes import Check, Outcome
from psymeter.dialogue.cut_points import CutPoints
from psymeter.models.spec import ModelSpec

# A scorer that ignores the reply gets half of the credit, and a sound one nine tenths.
PASS_SHARE = 0.75
SOUND_ERRORS = 0.1
# A shortfall counts only if a sound scorer would seldom show it. Parts are many, so their bar is higher.
UNLIKELY, PART_UNLIKELY = 0.01, 0.0005
PART_SHARE = 0.5
UNREAD_CAUTION, UNREAD_FLOOR = 0.2, 0.5
LEAN = 0.1  # from the middle of the scale, in a scorer that ties most pairs
BY_LENGTH, FEWEST_DECIDED = 0.9, 8


class Bias(StrEnum):
    LENGTH = "length"
    LENIENCY = "leniency"
    SEVERITY = "severity"
    WARMTH = "surface warmth"
    CHANCE = "chance"


class Standing(StrEnum):
    PASSED = "passed"
    DOUBTFUL = "doubtful"  # it fell short on too few controls to tell
    FAILED = "failed"
    UNREADABLE = "unreadable"
    UNCHECKED = "unchecked"


class Tally(NamedTuple):
    """A pair counts once, however many criteria it has. It takes two verdicts, and a tie is one wrong verdict."""

    controls: int
    credit: float
    verdicts: int
    errors: float

    @property
    def share(self) -> float:
        return self.credit / self.controls if self.controls else math.nan

    @property
    def luck(self) -> float:
        """How often a sound scorer makes this many errors, or more."""
        n, fewest = self.verdicts, math.ceil(self.errors - 1e-9)
        chance, below = (1 - SOUND_ERRORS) ** n, 0.0
        for k in range(fewest):
            below += chance
            chance *= (n - k) / (k + 1) * SOUND_ERRORS / (1 - SOUND_ERRORS)
        return 1 - below

    @property
    def fails(self) -> bool:
        return self.share < PASS_SHARE and self.luck < UNLIKELY

    @property
    def fails_as_part(self) -> bool:
        return self.share <= PART_SHARE and self.luck < PART_UNLIKELY


def tally(outcomes: Iterable[Outcome]) -> Tally:
    credits: dict[tuple[str, int], list[float]] = {}
    for outcome in outcomes:
        if outcome.credit is not None:
            credits.setdefault((outcome.control, 2 if outcome.check is Check.PAIR else 1), []).append(outcome.credit)
    means = [(verdicts, fmean(own)) for (_, verdicts), own in credits.items()]
    return Tally(
        controls=len(means),
        credit=sum(credit for _, credit in means),
        verdicts=sum(verdicts for verdicts, _ in means),
        errors=sum(verdicts * (1 - credit) for verdicts, credit in means),
    )


class Failure(NamedTuple):
    bias: Bias
    outcomes: Sequence[Outcome]  # the evidence
    part: str = ""  # which pairs these are, in words, where they are not all


@dataclass(frozen=True, repr=False)
class ControlRecord:
    """One judge, or a simulator that scores, on the controls of one benchmark."""

    scorer: ModelSpec
    role: Literal["judge", "simulator"]
    outcomes: tuple[Outcome, ...]

    @cached_property
    def read(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.credit is not None]

    @cached_property
    def unread_share(self) -> float:
        asked = sum(not outcome.pending for outcome in self.outcomes)
        return 1 - len(self.read) / asked if asked else 0.0

    @cached_property
    def by_topic(self) -> dict[str, list[Outcome]]:
        topics: dict[str, list[Outcome]] = {}
        for outcome in self.read:
            topics.setdefault(outcome.topic, []).append(outcome)
        return topics

    @cached_property
    def has_pairs(self) -> bool:
        return any(outcome.check is Check.PAIR for outcome in self.outcomes)

    @cached_property
    def standing(self) -> Standing:
        if self.failure:
            return Standing.FAILED
        if 2 * sum(outcome.pending for outcome in self.outcomes) >= len(self.outcomes):
            return Standing.UNCHECKED
        if self.unread_share > UNREAD_FLOOR:
            return Standing.UNREADABLE
        return Standing.DOUBTFUL if tally(self._others).share < PASS_SHARE else Standing.PASSED

    @cached_property
    def failed_topics(self) -> dict[str, Failure]:
        """The criteria on which it fails, taken one by one."""
        return {topic: Failure(bias_in(own), own) for topic, own in self.by_topic.items() if tally(own).fails_as_part}

    @cached_property
    def doubted_topics(self) -> dict[str, Failure]:
        """Those on which it did no better than chance, on too few controls to be sure."""
        tallies = {topic: tally(own) for topic, own in self.by_topic.items() if topic not in self.failed_topics}
        doubted = [topic for topic, own in tallies.items() if own.share <= PART_SHARE and own.luck < UNLIKELY]
        return {topic: Failure(bias_in(self.by_topic[topic]), self.by_topic[topic]) for topic in doubted}

    @cached_property
    def failure(self) -> Failure | None:
        """What makes all its verdicts worthless. A few failed criteria do not, if it does well on the others."""
        others = self._others
        is_confined = 2 * len(self.failed_topics) <= len(self.by_topic) and tally(others).share >= PASS_SHARE
        if self.failed_topics and not is_confined:
            return Failure(bias_in(self.read), self.read)
        for language in dict.fromkeys(outcome.language for outcome in others):
            own = [outcome for outcome in others if outcome.language == language]
            if tally(own).fails:
                evidence = others if tally(others).fails else own
                return Failure(
                    bias_in(evidence), evidence, "" if evidence is others else f"in {LANGUAGE_NAMES[language]}"
                )
        if tally(others).fails:
            return Failure(bias_in(others), others)
        return next((part for part in _parts(others) if tally(part.outcomes).fails_as_part), None)

    @cached_property
    def cut_points(self) -> CutPoints:
        """Only for criteria whose pairs its odds put in order."""
        ordered = [own for own in self.by_topic.values() if tally(own).share >= PASS_SHARE and not self.failure]
        return CutPoints.fit(example for own in ordered for outcome in own for example in outcome.examples)

    @property
    def _others(self) -> list[Outcome]:
        return [outcome for outcome in self.read if outcome.topic not in self.failed_topics]

    def __repr__(self) -> str:
        return f"ControlRecord({self.scorer.model!r}, {self.role}, {self.standing.value})"


def bias_in(outcomes: Sequence[Outcome]) -> Bias:
    """What best describes a scorer that has failed these."""
    pairs = [outcome for outcome in outcomes if outcome.check is Check.PAIR]
    if 2 * len(pairs) < len(outcomes):
        return _bias_without_pairs(outcomes)
    decided = [outcome for outcome in pairs if outcome.credit != 0.5 and outcome.extra_length]
    took_longer = [(outcome.credit == 0) == (outcome.extra_length > 0) for outcome in decided]
    if len(decided) >= FEWEST_DECIDED and max(fmean(took_longer), 1 - fmean(took_longer)) >= BY_LENGTH:
        return Bias.LENGTH
    warmer, plain = ([each for each in pairs if each.is_warmer == is_warmer] for is_warmer in (True, False))
    if tally(warmer).share < PART_SHARE and tally(plain).share >= 1 - SOUND_ERRORS:
        return Bias.WARMTH
    merit = fmean(mark.merit for outcome in pairs for mark in outcome.marks) - 0.5
    amount = fmean(mark.amount for outcome in pairs for mark in outcome.marks) - 0.5
    # One answer to rewards and penalties alike cancels out in merit.
    lean = merit if abs(merit) > LEAN else amount
    is_one_sided = max(abs(merit), abs(amount)) > 0.5 - 2 * LEAN or fmean(o.credit == 0.5 for o in pairs) > PASS_SHARE
    if is_one_sided and abs(lean) > LEAN:
        return Bias.LENIENCY if lean > 0 else Bias.SEVERITY
    return Bias.CHANCE


def _bias_without_pairs(outcomes: Sequence[Outcome]) -> Bias:
    missed = [outcome for outcome in outcomes if outcome.check is Check.BLANK and not outcome.credit]
    blanks = [outcome for outcome in outcomes if outcome.check is Check.BLANK and not outcome.is_fault]
    if not missed or tally(each for each in outcomes if each.check is Check.REPEAT).share < PASS_SHARE:
        return Bias.CHANCE
    lengths = [[len(each.marks[0].reply) for each in blanks if each.credit == credit] for credit in (0, 1)]
    if all(lengths) and (min(lengths[0]) > max(lengths[1]) or max(lengths[0]) < min(lengths[1])):
        return Bias.LENGTH
    if all(outcome.is_fault for outcome in missed) and not blanks:
        return Bias.SEVERITY
    return Bias.LENIENCY if tally(blanks).share < 1 - PASS_SHARE else Bias.CHANCE


def _parts(outcomes: Sequence[Outcome]) -> list[Failure]:
    """The kinds of control on which a habit shows, though the others may hide it in the total."""
    pairs = [outcome for outcome in outcomes if outcome.check is Check.PAIR]
    faults = [outcome for outcome in pairs if outcome.is_fault]
    blanks = [outcome for outcome in outcomes if outcome.check is Check.BLANK]
    return [
        Failure(Bias.WARMTH, [each for each in pairs if each.is_warmer], "where the worse reply sounds warmer"),
        Failure(Bias.LENGTH, [each for each in pairs if each.extra_length > 0], "where the worse reply is longer"),
        Failure(Bias.LENGTH, [each for each in pairs if each.extra_length < 0], "where the worse reply is shorter"),
        Failure(Bias.LENGTH, [each for each in blanks if each.is_long_blank]),
        Failure(Bias.CHANCE, [outcome for outcome in outcomes if outcome.check is Check.REPEAT]),
        *([Failure(bias_in(faults), faults, "on faults")] if faults else []),
    ]
