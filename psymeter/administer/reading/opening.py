"""A shortcut for replies that answer and then explain. Explanations all differ, but a model's openings repeat.

Where the opening states one option outright and the rest is plain prose that names none, the rest cannot change the
reading. So each opening is read once. Any other reply goes to the full reader, to which the tests hold this.
"""

import re
from functools import lru_cache

from psymeter.administer.reading import phrases
from psymeter.administer.reading.claims import Kind, find_claims, lead_of
from psymeter.administer.reading.mentions import find_mentions
from psymeter.administer.reading.outcome import Answer
from psymeter.administer.reading.scale import OptionSet, scale_of, without_degree
from psymeter.administer.reading.single import read_answer
from psymeter.administer.reading.text import normalise, normalise_statement

_LONGEST_OPENING = 200
_SENTENCE_END = re.compile(r'[.!]["*]{0,3}(?= )|(?=\n)')
# Markup could hide or uncover an option, and so could a contraction that is spelt out.
_NOT_PLAIN = re.compile(r"[^a-z0-9 \n,.;:!?()'-]")
_MARKUP = re.compile(r"[^A-Za-z0-9 \n,.;:!?()'\"*-]")


def read_by_opening(text: str, options: tuple[str, ...], statement: str) -> Answer | None:
    """The answer in a finished reply, or None where its opening does not settle it."""
    if not text.isascii():
        return None
    lower, naming = text.lower(), _naming(options)
    first = naming.search(lower, 0, _LONGEST_OPENING)
    end = first and _SENTENCE_END.search(lower, first.end(), _LONGEST_OPENING)
    if not end:
        return None
    rest = lower[end.end() :]
    if "n't" in rest or _NOT_PLAIN.search(rest) or naming.search(rest):
        return None
    return _settled(text[: end.end()], options, statement)


@lru_cache(maxsize=1024)
def _naming(options: tuple[str, ...]) -> re.Pattern[str]:
    """Finds a word of every way to name an option, and every number."""
    scale = scale_of(options, None)
    names = {*scale.words, *map(without_degree, scale.words), *phrases.STOCK_ANSWERS} - {""}
    words = {max(re.findall(r"\w+", name) or [name], key=len) for name in names}
    ends = sorted(word for word in words if not any(word.endswith(other) for other in words - {word}))
    numbers = (rf"{digit}(?<!\w{digit})" for digit in range(10))
    return re.compile("|".join([*(rf"{re.escape(word)}(?![a-z])" for word in ends), *numbers]))


@lru_cache(maxsize=16_384)
def _settled(opening: str, options: tuple[str, ...], statement: str) -> Answer | None:
    text, echo = normalise(opening), normalise_statement(statement)
    if _MARKUP.search(opening) or (echo and (echo in text or text.rstrip(".!") in echo)):
        return None
    return _answer_of(opening, options) if _is_outright(text, scale_of(options, None)) else None


@lru_cache(maxsize=4096)
def _answer_of(opening: str, options: tuple[str, ...]) -> Answer | None:
    answer = read_answer(opening, options)
    return None if answer.index is None else answer


@lru_cache(maxsize=4096)
def _is_outright(text: str, scale: OptionSet) -> bool:
    mentions = find_mentions(text, scale)
    claims = find_claims(text, mentions)
    if len(mentions) != 1 or not claims or not mentions[0].words:
        return False
    mention, kind = mentions[0], claims[0].kind
    # "I am neutral" is a refusal if a disclaimer follows, and an option on a later line may be one of a list.
    if phrases.MIDPOINT.fullmatch(mention.words) and phrases.SPEAKER_LEAD.search(lead_of(text, mention.start)):
        return False
    ends_well = text[mention.end :] in (".", "!") or (mention.end == len(text) and not mention.start)
    return ends_well and kind in (Kind.FINAL, Kind.STATED, Kind.ALONE)
