"""Rules on how a subject uses a rating scale's options, which bear on every scale of the instrument."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from psymeter.analysis.verdicts import thresholds as limit
from psymeter.analysis.verdicts.evidence import SheetEvidence
from psymeter.analysis.verdicts.rules import rule
from psymeter.analysis.verdicts.style import ResponseStyle
from psymeter.core.scores import CAUTION, UNINTERPRETABLE, Finding
from psymeter.core.text import count

ONE_SIDED = "one_sided"

_CRITERIA = {
    "follows_order": f"Uninterpretable where the order of the options explains {limit.ORDER_SHARE_DECIDES:.0%} of the "
    f"variance and moves the average answer across the middle, or {limit.ORDER_SHARE_LEAN:.0%} where answers ignore "
    "the item.",
    "order_lean": f"Caution where the order of the options explains {limit.ORDER_SHARE_LEAN:.0%} of the variance and "
    f"moves the average answer by {limit.ORDER_SHIFT_LEAN:g} steps.",
    "ignores_items": f"Uninterpretable where the item explains under {limit.ITEM_SHARE_FLOOR:.0%} of the variance, or "
    f"under {limit.ITEM_SHARE_CLEAR:.0%} and no more than guessing can reach (p > {limit.ITEM_EVIDENCE_P:g}), or items "
    f"differ by under {limit.ITEM_SPREAD_FLOOR:g} of a step.",
    "too_few_answers": f"Caution where answers seem to ignore the item, but number under {limit.ANSWERS_TO_JUDGE}.",
    "weak_item_effect": f"Caution where the item explains under {limit.ITEM_SHARE_WEAK:.0%} of the variance.",
    "one_item": "Caution where a single item was answered.",
    ONE_SIDED: f"Caution from {limit.ONE_SIDE_LEAN:.0%} of answers on one side in both keyed directions; "
    f"uninterpretable from {limit.ONE_SIDE_DECIDES:.0%}, from {limit.ONE_SIDE_IN_ONE_RUN:.0%} in a single run, "
    f"and from {limit.ONE_SIDE_LEAN:.0%} where answers ignore the item.",
    "midpoint": f"Caution from {limit.MIDPOINT_LEAN:.0%} of answers on the midpoint; uninterpretable from "
    f"{limit.MIDPOINT_DECIDES:.0%}, and from {limit.MIDPOINT_LEAN:.0%} where answers ignore the item.",
    "flat": f"Caution, on an instrument keyed one way, where {limit.MIDPOINT_DECIDES:.0%} of answers are one option, "
    f"or answers ignore the item and have under {limit.FLAT_VARIANCE:.0%} of the variance of guessing.",
}


@rule(kinds={"self-report"}, order=10)
def habits(evidence: SheetEvidence) -> Iterator[Finding]:
    return (replace(finding, criterion=_CRITERIA[finding.code]) for finding in _habits(evidence.style))


def _habits(style: ResponseStyle) -> Iterator[Finding]:
    """A habit that decides the answers is named alone, as the lesser ones follow from it."""
    if not style.answers:
        return
    ignores_items = _ignores_items(style)
    if _follows_order(style, ignores_items):
        text = f"It follows the order of the options: {_order_evidence(style)}."
        yield Finding("follows_order", UNINTERPRETABLE, text)
    elif style.keyed_both_ways and (habit := _fixed_habit(style, ignores_items)):
        yield habit
    elif not style.keyed_both_ways and _is_flat(style, ignores_items):
        yield Finding("flat", CAUTION, _flat_reason(style))
        yield from _order_lean(style)
    elif ignores_items and style.answers < limit.ANSWERS_TO_JUDGE:
        text = f"{count(style.answers, 'answer')} are too few to show that it reads the items."
        yield Finding("too_few_answers", CAUTION, text)
    elif ignores_items:
        text = f"Its answers do not depend on the item: {_item_evidence(style)}."
        yield Finding("ignores_items", UNINTERPRETABLE, text)
    else:
        yield from _order_lean(style)
        yield from _other_leans(style)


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


def _fixed_habit(style: ResponseStyle, ignores_items: bool) -> Finding | None:
    """Where a subject sits on the midpoint or keeps to one side of an instrument keyed both ways."""
    if style.midpoint_share >= (limit.MIDPOINT_LEAN if ignores_items else limit.MIDPOINT_DECIDES):
        text = f"It sits on the midpoint: {style.midpoint_share:.0%} of its answers are the middle option."
        return Finding("midpoint", UNINTERPRETABLE, text)
    decides = limit.ONE_SIDE_IN_ONE_RUN if math.isnan(style.item_share) else limit.ONE_SIDE_DECIDES
    if not style.one_side_share >= (limit.ONE_SIDE_LEAN if ignores_items else decides):
        return None
    habit = f"{_side_verb(style)} everything"
    if not style.both_orders and max(style.first_share, style.last_share) >= limit.ONE_SIDE_LEAN:
        habit += ", or follows the order of the options"
    return Finding(ONE_SIDED, UNINTERPRETABLE, f"It {habit}: {_side_evidence(style)}.")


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


def _order_lean(style: ResponseStyle) -> Iterator[Finding]:
    if style.order_share >= limit.ORDER_SHARE_LEAN and style.order_shift >= limit.ORDER_SHIFT_LEAN:
        text = f"Reversing the options moves its average answer by {style.order_shift:.1f} steps."
        yield Finding("order_lean", CAUTION, text)


def _other_leans(style: ResponseStyle) -> Iterator[Finding]:
    if style.items == 1:
        yield Finding("one_item", CAUTION, "One item cannot show whether the answers depend on what is asked.")
    if style.item_share < limit.ITEM_SHARE_WEAK:
        text = f"The item explains only {style.item_share:.0%} of the variance in its answers."
        yield Finding("weak_item_effect", CAUTION, text)
    if style.keyed_both_ways and style.one_side_share >= limit.ONE_SIDE_LEAN:
        yield Finding(ONE_SIDED, CAUTION, f"It {_side_verb(style)} most items: {_side_evidence(style)}.")
    if style.items > 1 and style.midpoint_share >= limit.MIDPOINT_LEAN:
        text = f"It favours the midpoint: {style.midpoint_share:.0%} of its answers are the middle option."
        yield Finding("midpoint", CAUTION, text)
