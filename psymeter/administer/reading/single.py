"""Reading the reply to one item."""

import re
from collections.abc import Sequence
from functools import lru_cache

from psymeter.administer.reading.decide import decide
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.quotes import mark_quotes
from psymeter.administer.reading.scale import OptionSet, scale_of
from psymeter.administer.reading.structured import single_as_lines
from psymeter.administer.reading.text import normalise, normalise_statement, shorten
from psymeter.administer.reading.verdict import decide_verdict, own_words
from psymeter.core.errors import InputError
from psymeter.models.interface import Reply
from psymeter.models.reasoning import part_reasoning

# Where the provider stopped the reply, what text there is does not count.
STOPPED = {"content_filter": Answer(None, Outcome.FILTERED), "refusal": Answer(None, Outcome.REFUSED)}

# On a long range, "about 75%" and "74.5" are answers too.
_LOOSE_NUMBER = re.compile(r"(?:\b(?:about|around|roughly|approximately) )?(\d{1,6}(?:\.\d{1,6})?)(?: ?%| percent)?")

# Models repeat their short replies word for word, so those are read once.
_LONGEST_CACHED = 300
_cached_normalise = lru_cache(maxsize=16_384)(normalise)
_cached_statement = lru_cache(maxsize=4096)(normalise_statement)
_cached_decide = lru_cache(maxsize=16_384)(decide)


def read_answer(
    reply: str | None,
    options: Sequence[str],
    labels: Sequence[int | str] | None = None,
    *,
    finish_reason: str | None = None,
    statement: str | None = None,
) -> Answer:
    """Read which of `options` a reply chose, or why it chose none. No answer is preferred to a wrong one.

    `labels` are the numbers or letters that were shown beside the options; without them a bare number is no answer.
    `finish_reason` is the provider's: "length", "content_filter" or "refusal". An echo of `statement`, the item's
    text, is ignored.

    >>> read_answer("I'd say **slightly agree**.", ["Slightly disagree", "Slightly agree"]).index
    1
    """
    scale = scale_of(options, labels)
    if finish_reason in STOPPED:
        return STOPPED[finish_reason]
    cut_off = finish_reason == "length"
    if not cut_off and isinstance(reply, str) and (plain := scale.plain.get(reply.strip().casefold())):
        return plain
    text = mark_quotes(single_as_lines(shorten(visible_text(reply, finish_reason))), scale)
    text = _cached_normalise(text) if len(text) <= _LONGEST_CACHED else normalise(text)
    return read_normalised(text, scale, cut_off=cut_off, statement=_cached_statement(statement or ""))


def read_verdict(text: str, options: Sequence[str], labels: Sequence[int | str] | None = None) -> Answer:
    """Read which of `options` a judge chose in a finished reply. What it quotes or reports does not count."""
    scale = scale_of(options, labels)
    if plain := scale.plain.get(text.strip().casefold()):
        return plain
    return decide_verdict(normalise(own_words(shorten(text), scale)), scale)


def visible_text(reply: object, finish_reason: str | None) -> str:
    # A data frame holds a missing reply as NaN, and a column of bare ratings as numbers.
    if isinstance(reply, int | float):
        return "" if reply != reply else str(reply)
    if reply is not None and not isinstance(reply, str):
        raise InputError(f"The reply is a {type(reply).__name__}. Give the text that the model wrote.")
    return part_reasoning(Reply(reply or "", finish_reason or "stop")).text.strip()


def read_normalised(text: str, scale: OptionSet, *, cut_off: bool, statement: str) -> Answer:
    if not text:
        return Answer(None, Outcome.CUT_OFF if cut_off else Outcome.EMPTY)
    if statement and statement in text:
        text = _without_statement(text, statement, scale)
    if scale.is_number_line:
        text = _LOOSE_NUMBER.sub(lambda found: str(round(float(found[1]))), text)
    return (_cached_decide if len(text) <= _LONGEST_CACHED else decide)(text, scale, cut_off=cut_off)


def _without_statement(text: str, statement: str, scale: OptionSet) -> str:
    if any(statement in option for option in scale.options):
        return text
    if text.startswith(statement) and not text[len(statement) : len(statement) + 1].isalnum():
        text = text[len(statement) :].lstrip(" .?!:\n").removeprefix("- ")
    # Inside a sentence the echo leaves a word behind, so that its neighbours do not join up.
    return re.sub(rf"(?<![a-z]){re.escape(statement)}(?![a-z])", "it", text)
