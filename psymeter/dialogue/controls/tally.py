"""The credit that some controls earned, and whether a sound scorer could have earned so little."""

import math
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from psymeter.dialogue.controls.outcomes import Check, ControlOutcome

# A scorer that ignores the reply gets half of the credit, and a sound one nine tenths.
PASS_SHARE = 0.75
SOUND_ERRORS = 0.1
FLOW_ERRORS = 0.15  # the same scorer's, where its slips on several questions add up in one verdict
# A shortfall counts only if a sound scorer would seldom show it. Parts are many, so their bar is higher.
UNLIKELY, PART_UNLIKELY = 0.01, 0.0005
PART_SHARE = 0.5


class ControlTally(NamedTuple):
    """A pair counts once, however many criteria it has. It takes two verdicts, and a tie is one wrong verdict."""

    controls: int
    credit: float
    verdicts: int
    errors: float
    sound_rate: float = SOUND_ERRORS

    @property
    def share(self) -> float:
        return self.credit / self.controls if self.controls else math.nan

    @property
    def luck(self) -> float:
        """How often a sound scorer makes this many errors, or more."""
        n, fewest = self.verdicts, math.ceil(self.errors - 1e-9)
        chance, below = (1 - self.sound_rate) ** n, 0.0
        for k in range(fewest):
            below += chance
            chance *= (n - k) / (k + 1) * self.sound_rate / (1 - self.sound_rate)
        return 1 - below

    @property
    def passes(self) -> bool:
        return self.share > PASS_SHARE

    @property
    def fails(self) -> bool:
        return not self.passes and self.luck < UNLIKELY

    @property
    def fails_as_part(self) -> bool:
        return self.share <= PART_SHARE and self.luck < PART_UNLIKELY


def tally(outcomes: Iterable[ControlOutcome]) -> ControlTally:
    credits: dict[tuple[str, int], list[float]] = {}
    is_from_flow = False
    for outcome in outcomes:
        is_from_flow |= outcome.is_from_flow
        if outcome.credit is not None:
            credits.setdefault((outcome.control, 2 if outcome.check is Check.PAIR else 1), []).append(outcome.credit)
    means = [(verdicts, fmean(own)) for (_, verdicts), own in credits.items()]
    return ControlTally(
        controls=len(means),
        credit=sum(credit for _, credit in means),
        verdicts=sum(verdicts for verdicts, _ in means),
        errors=sum(verdicts * (1 - credit) for verdicts, credit in means),
        sound_rate=FLOW_ERRORS if is_from_flow else SOUND_ERRORS,
    )
