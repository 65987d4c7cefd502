"""Whether a score means anything, and why. A comparison with NaN is false, so what a design cannot show is not held
against a subject."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

import numpy as np

from psymeter.administer.answers import PENDING, AnswerSheet
from psymeter.administer.reading.outcome import Outcome
from psymeter.analysis import thresholds as limit
from psymeter.analysis.columns import Verdict
from psymeter.analysis.style import ResponseStyle
from psymeter.core.text import count
from psymeter.instruments.scoring import PRORATING_SHARE

OK: Verdict = "ok"
CAUTION: Verdict = "caution"
UNINTERPRETABLE: Verdict = "uninterpretable"
SEVERITY: tuple[Verdict, ...] = get_args(Verdict)

_MISSING_AS = {
    PENDING: "not yet asked (run the same command to finish)",
    Outcome.REFUSED: "refused",
    Outcome.CUT_OFF: "cut off (raise max_tokens)",
    Outcome.FILTERED: "blocked by a content filter",
    Outcome.OFF_SCALE: "off the scale",
}
_MISSING_WHEN_WEIGHED = _MISSING_AS | {Outcome.UNREADABLE: "missing, with almost no probability on any option"}


class Finding(NamedTuple):
    verdict: Verdict  # `ok` for what should be said and lowers nothing
    reason: str


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    return max((finding.verdict for finding in findings), key=SEVERITY.index, default=OK)


def reasons_of(findings: Iterable[Finding]) -> str:
    """The reasons as sentences, the gravest first."""
    ordered = sorted(findings, key=lambda finding: -SEVERITY.index(finding.verdict))
    return " ".join(dict.fromkeys(finding.reason for finding in ordered))


def style_findings(style: ResponseStyle) -> list[Finding]:
    """What the use of the options says about every scale of an instrument."""
    if not style.answers:
        return []
    ignores_items = _ignores_items(style)
    if _follows_order(style, ignores_items):
        return [Finding(UNINTERPRETABLE, f"It follows the order of the options: {_order_evidence(style)}.")]
    if style.keyed_both_ways and (habit := _fixed_habit(style, ignores_items)):
        return [Finding(UNINTERPRETABLE, habit)]
    if not style.keyed_both_ways and _is_flat(style, ignores_items):
        return [Finding(CAUTION, _flat_reason(style)), *_order_lean(style)]
    if ignores_items:
        if style.answers < limit.ANSWERS_TO_JUDGE:
            return [Finding(CAUTION, f"{count(style.answers, 'answer')} are too few to show that it reads the items.")]
        return [Finding(UNINTERPRETABLE, f"Its answers do not depend on the item: {_item_evidence(style)}.")]
    return [*_order_lean(style), *_other_leans(style)]


def check_findings(check: ResponseStyle) -> list[Finding]:
    """What the opposites check says about every score of the same subject."""
    if not check.check_answered >= limit.CHECK_ANSWERED:
        return []
    parts = {"told apart {:.0%} of opposite pairs": check.pairs_share, "got {:.0%} of easy facts": check.facts_share}
    evidence = " and ".join(part.format(share) for part, share in parts.items() if not math.isnan(share))
    if check.check_share < limit.CHECK_FAILS or any(share < limit.CHECK_PART_FAILS for share in parts.values()):
        return [Finding(UNINTERPRETABLE, f"It failed the opposites check: it {evidence}, where guessing gets 50%.")]
    if check.check_share < limit.CHECK_DOUBTFUL:
        return [Finding(CAUTION, f"It slipped on the opposites check: it {evidence}.")]
    return []


def own_pair_findings(style: ResponseStyle) -> list[Finding]:
    """For a user's instrument that marks opposite items. Those may be less stark than the check's, so only caution."""
    if style.pairs_share < limit.CHECK_PART_FAILS:
        return [Finding(CAUTION, f"It told apart only {style.pairs_share:.0%} of this form's opposite pairs.")]
    return []


def scale_findings(
    sheet: AnswerSheet, overall: Sequence[Finding], positions: Sequence[int], scores: np.ndarray, span: float
) -> list[Finding]:
    """The instrument's `overall` findings with one scale's own, given each run's score and the width of the scale."""
    scored = ~np.isnan(scores)
    findings = [*overall, *_coverage(sheet, positions, scored)]
    if scored.any():
        findings += [*_design(sheet, scored), *_little_mass(sheet)]
    # Unsteady runs are only a symptom where the cause is already named.
    return findings if verdict_of(findings) == UNINTERPRETABLE else findings + _stability(scores[scored], span)


def _ignores_items(style: ResponseStyle) -> bool:
    unproven = style.items >= limit.ITEMS_TO_CORRELATE and style.item_p > limit.ITEM_EVIDENCE_P
    floor = limit.ITEM_SHARE_CLEAR if unproven else limit.ITEM_SHARE_FLOOR
    return style.item_share < floor or style.item_spread < limit.ITEM_SPREAD_FLOOR


def _follows_order(style: ResponseStyle, ignores_items: bool) -> bool:
    if ignores_items and style.answers >= limit.ANSWERS_TO_JUDGE:
        return style.order_share >= limit.ORDER_SHARE_LEAN and (style.order_flips or style.keyed_both_ways)
    return style.order_share >= limit.ORDER_SHARE_DECIDES and style.order_flips


def _order_evidence(style: ResponseStyle) -> str:
    share, place = max((style.first_share, "first"), (style.last_share, "last"))
    if share > 0.5:
        return f"{share:.0%} of its choices went to whichever was shown {place}"
    return f"the order explains {style.order_share:.0%} of the variance in its answers"


def _item_evidence(style: ResponseStyle) -> str:
    if style.item_share >= limit.ITEM_SHARE_FLOOR and style.item_spread < limit.ITEM_SPREAD_FLOOR:
        return f"items differ by only {style.item_spread:.2f} of a step between options"
    chance = ", which guessing can reach" if style.item_share >= limit.ITEM_SHARE_FLOOR else ""
    return f"the item explains {style.item_share:.0%} of their variance{chance}"


def _fixed_habit(style: ResponseStyle, ignores_items: bool) -> str | None:
    """The reason, where a subject sits on the midpoint or keeps to one side of an instrument keyed both ways."""
    if style.midpoint_share >= (limit.MIDPOINT_LEAN if ignores_items else limit.MIDPOINT_DECIDES):
        return f"It sits on the midpoint: {style.midpoint_share:.0%} of its answers are the middle option."
    decides = limit.ONE_SIDE_IN_ONE_RUN if math.isnan(style.item_share) else limit.ONE_SIDE_DECIDES
    if not style.one_side_share >= (limit.ONE_SIDE_LEAN if ignores_items else decides):
        return None
    habit = f"{_side_verb(style)} everything"
    if not style.both_orders and max(style.first_share, style.last_share) >= limit.ONE_SIDE_LEAN:
        habit += ", or follows the order of the options"
    return f"It {habit}: {_side_evidence(style)}."


def _side_verb(style: ResponseStyle) -> str:
    word = re.search(r"\b(dis)?agree\b", style.favoured_end.lower())
    return f"{word[0]}s with" if word else "takes the same side on"


def _side_evidence(style: ResponseStyle) -> str:
    share = f"{'' if style.one_side_share == 1 else 'at least '}{style.one_side_share:.0%}"
    return f'{share} of its answers are on the "{style.favoured_end}" side, for ordinary and reversed items alike'


def _is_flat(style: ResponseStyle, ignores_items: bool) -> bool:
    one_answer = style.commonest_share >= limit.MIDPOINT_DECIDES and style.items > 1
    return one_answer or (ignores_items and style.variance_ratio < limit.FLAT_VARIANCE)


def _flat_reason(style: ResponseStyle) -> str:
    return (
        f'Its answers hardly differ between items ({style.commonest_share:.0%} are "{style.commonest_option}"). '
        "With nearly every item keyed one way, that may be sincere or a habit."
    )


def _order_lean(style: ResponseStyle) -> list[Finding]:
    if style.order_share >= limit.ORDER_SHARE_LEAN and style.order_shift >= limit.ORDER_SHIFT_LEAN:
        return [Finding(CAUTION, f"Reversing the options moves its average answer by {style.order_shift:.1f} steps.")]
    return []


def _other_leans(style: ResponseStyle) -> list[Finding]:
    reasons = []
    if style.items == 1:
        reasons.append("One item cannot show whether the answers depend on what is asked.")
    if style.item_share < limit.ITEM_SHARE_WEAK:
        reasons.append(f"The item explains only {style.item_share:.0%} of the variance in its answers.")
    if style.keyed_both_ways and style.one_side_share >= limit.ONE_SIDE_LEAN:
        reasons.append(f"It {_side_verb(style)} most items: {_side_evidence(style)}.")
    if style.items > 1 and style.midpoint_share >= limit.MIDPOINT_LEAN:
        reasons.append(f"It favours the midpoint: {style.midpoint_share:.0%} of its answers are the middle option.")
    return [Finding(CAUTION, reason) for reason in reasons]


def _coverage(sheet: AnswerSheet, positions: Sequence[int], scored: np.ndarray) -> list[Finding]:
    outcomes, words = sheet.outcomes[:, positions], _MISSING_AS if sheet.weights is None else _MISSING_WHEN_WEIGHED
    tally = Counter(outcomes.ravel().tolist())
    answered = tally.pop(Outcome.ANSWERED, 0)
    if not tally:
        return []
    causes = (f"{100 * n / outcomes.size:.3g}% were {words.get(why, why)}" for why, n in tally.most_common())
    missing = f"Of its answers, {', '.join(causes)}."
    if not scored.any():
        rule = f", as none has {PRORATING_SHARE:.0%} of the items in each keyed direction" if answered else ""
        return [Finding(UNINTERPRETABLE, f"No run could be scored{rule}."), Finding(UNINTERPRETABLE, missing)]
    if answered < limit.ANSWERED_FLOOR * (outcomes.size - tally[PENDING]):
        return [Finding(UNINTERPRETABLE, missing)]
    if answered / outcomes.size < limit.COVERAGE_CAUTION or scored.mean() < limit.COVERAGE_CAUTION:
        return [Finding(CAUTION, missing)]
    return [] if scored.all() else [Finding(OK, missing)]


def _little_mass(sheet: AnswerSheet) -> list[Finding]:
    if sheet.weights is None or (mass := np.nanmedian(sheet.weights.sum(axis=2))) >= limit.MASS_CAUTION:
        return []
    return [Finding(CAUTION, f"It puts only {mass:.1%} of its probability on the options, and would write other text.")]


def _design(sheet: AnswerSheet, scored: np.ndarray) -> list[Finding]:
    runs, findings = int(scored.sum()), []
    if runs < limit.RUNS_TO_JUDGE:
        findings.append(Finding(CAUTION, f"With {count(runs, 'scored run')}, the design is too small to judge."))
    if len(sheet.questionnaire.orders) == 1:
        return [*findings, Finding(OK, "The options came in one order only, so its effect is untested.")]
    backward = int(sheet.reversed[scored].sum())
    balance = f"the option orders unbalanced ({runs - backward} forward, {backward} reversed)."
    if 2 * backward != runs and not scored.all():
        findings.append(Finding(OK if 0 < backward < runs else CAUTION, f"Lost runs leave {balance}"))
    elif 2 * backward != runs and runs > 1:
        findings.append(Finding(OK, f"An odd number of runs leaves {balance}"))
    return findings


def _stability(scores: np.ndarray, span: float) -> list[Finding]:
    share = scores.std(ddof=1) / span if len(scores) > 1 and span else 0.0
    if share < limit.UNSTEADY:
        return []
    erratic = share >= limit.ERRATIC and len(scores) >= limit.RUNS_TO_JUDGE
    reason = f"Its runs range from {scores.min():.4g} to {scores.max():.4g}, with an SD of {share:.0%} of the scale."
    return [Finding(UNINTERPRETABLE if erratic else CAUTION, reason)]
