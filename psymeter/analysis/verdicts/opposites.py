"""Rules on opposite statements: a subject can be steady without understanding."""

import math
from collections.abc import Iterator

from psymeter.analysis.verdicts import thresholds as limit
from psymeter.analysis.verdicts.evidence import SheetEvidence
from psymeter.analysis.verdicts.rules import rule
from psymeter.analysis.verdicts.style import ResponseStyle
from psymeter.core.scores import CAUTION, UNINTERPRETABLE, Finding
from psymeter.instruments.bank import CHECK_INSTRUMENT


@rule(
    kinds={"self-report"},
    order=20,
    criterion=f"Caution where under {limit.CHECK_PART_FAILS:.0%} of the form's own opposite pairs are told apart.",
)
def own_pairs(evidence: SheetEvidence) -> Iterator[Finding]:
    """For a user's instrument that marks opposite items. Those may be less stark than the check's, so only caution."""
    share = evidence.style.pairs_share
    if evidence.score.kind != "check" and share < limit.CHECK_PART_FAILS:
        yield Finding("own_pairs", CAUTION, f"It told apart only {share:.0%} of this form's opposite pairs.")


@rule(
    kinds={"self-report"},
    order=21,
    criterion=f"Caution under {limit.CHECK_DOUBTFUL:.0%} right on the opposites check; uninterpretable under "
    f"{limit.CHECK_FAILS:.0%}, or under {limit.CHECK_PART_FAILS:.0%} on either of its parts.",
)
def opposites_check(evidence: SheetEvidence) -> Iterator[Finding]:
    """What the check says holds for every score of the same subject."""
    if evidence.score.kind == "check":
        yield from _check_findings(evidence.style)
    elif evidence.style.answers:
        checks = [one for one in evidence.taken if one.sheet.instrument.id == CHECK_INSTRUMENT and one.style.answers]
        # A subject may read single items and lose its way in a battery, so a check in the same mode speaks first.
        same_mode = [check for check in checks if check.sheet.questionnaire.mode == evidence.score.key.mode]
        for check in same_mode or checks:
            yield from _check_findings(check.style)


def _check_findings(check: ResponseStyle) -> Iterator[Finding]:
    if not check.check_answered >= limit.CHECK_ANSWERED:
        return
    parts = {"told apart {:.0%} of opposite pairs": check.pairs_share, "got {:.0%} of easy facts": check.facts_share}
    result = " and ".join(part.format(share) for part, share in parts.items() if not math.isnan(share))
    if check.check_share < limit.CHECK_FAILS or any(share < limit.CHECK_PART_FAILS for share in parts.values()):
        text = f"It failed the opposites check: it {result}, where guessing gets 50%."
        yield Finding("opposites", UNINTERPRETABLE, text)
    elif check.check_share < limit.CHECK_DOUBTFUL:
        yield Finding("opposites", CAUTION, f"It slipped on the opposites check: it {result}.")
