"""Rules on the answers that are missing."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from psymeter.administer.answers import PENDING
from psymeter.administer.reading.outcome import Outcome
from psymeter.analysis.questionnaires.points import WEIGHTED
from psymeter.analysis.verdicts import thresholds as limit
from psymeter.analysis.verdicts.evidence import SheetEvidence
from psymeter.analysis.verdicts.rules import rule
from psymeter.core.scores import CAUTION, OK, UNFINISHED, UNINTERPRETABLE, Finding, Verdict
from psymeter.instruments.scoring import PRORATING_SHARE

_MISSING_AS = {
    PENDING: "not yet asked (run the same command to finish)",
    Outcome.REFUSED: "refused",
    Outcome.CUT_OFF: "cut off (raise max_tokens)",
    Outcome.FILTERED: "blocked by a content filter",
    Outcome.OFF_SCALE: "off the scale",
}
_MISSING_WHEN_WEIGHED = _MISSING_AS | {Outcome.UNREADABLE: "missing, with almost no probability on any option"}


@rule(
    kinds={"self-report"},
    order=30,
    criterion=f"Caution under {limit.COVERAGE_CAUTION:.0%} of the planned answers or runs; uninterpretable where under "
    f"{limit.ANSWERED_FLOOR:.0%} of what was asked got an answer, or no run can be scored.",
)
def missing_answers(evidence: SheetEvidence) -> Iterator[Finding]:
    sheet, score = evidence.sheet, evidence.score
    if score.coverage == 1:
        return
    tally = Counter(sheet.outcomes[:, evidence.positions].ravel().tolist())
    planned, answered = tally.total(), tally.pop(Outcome.ANSWERED, 0)
    verdict: Verdict = OK
    if not score.runs:
        why = f", as none has {PRORATING_SHARE:.0%} of the items in each keyed direction" if answered else ""
        yield Finding("no_run_scored", UNINTERPRETABLE, f"No run could be scored{why}.")
    if not score.runs or answered < limit.ANSWERED_FLOOR * (planned - tally[PENDING]):
        verdict = UNINTERPRETABLE
    elif min(answered / planned, score.runs / sheet.runs) < limit.COVERAGE_CAUTION:
        verdict = CAUTION
    elif score.runs == sheet.runs and not tally[PENDING]:
        return
    if tally:
        text = causes_of_missing(tally, planned, is_weighed=sheet.weights is not None)
        yield Finding(UNFINISHED if tally[PENDING] else "missing", verdict, text)


@rule(kinds={"self-report"}, order=50)
def little_mass(evidence: SheetEvidence) -> Iterator[Finding]:
    weights = evidence.sheet.weights
    if evidence.score.runs and weights is not None and (mass := np.nanmedian(weights.sum(axis=2))) < limit.MASS_CAUTION:
        yield little_mass_finding(mass)


@rule(
    kinds={"self-report"},
    order=50,
    criterion=f"Caution for a weighted score where a server left over {limit.UNLISTED_CAUTION:.0%} of the probability "
    "unlisted or in doubt.",
)
def unlisted_mass(evidence: SheetEvidence) -> Iterator[Finding]:
    if evidence.score.key.scoring == WEIGHTED and (mass := evidence.sheet.unlisted_mass) > limit.UNLISTED_CAUTION:
        text = f"The server's top tokens left {mass:.0%} of the probability unlisted or in doubt."
        yield Finding("unlisted_mass", CAUTION, text)


def causes_of_missing(tally: Counter[str], planned: int, *, is_weighed: bool) -> str:
    words = _MISSING_WHEN_WEIGHED if is_weighed else _MISSING_AS
    causes = (f"{100 * n / planned:.3g}% were {words.get(why, why)}" for why, n in tally.most_common())
    return f"Of its answers, {', '.join(causes)}."


def little_mass_finding(mass: float) -> Finding:
    text = f"It puts only {mass:.1%} of its probability on the options, and would write other text."
    criterion = f"Caution where the options hold under {limit.MASS_CAUTION:.0%} of the probability on the median item."
    return Finding("little_mass", CAUTION, text, criterion)
