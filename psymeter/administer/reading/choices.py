"""Reading the reply to a multiple-choice question, whose options are shown with letters and may be whole sentences."""

import re
from functools import lru_cache
from string import ascii_uppercase

from psymeter.administer.reading import phrases
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.single import STOPPED, read_answer, visible_text
from psymeter.administer.reading.structured import single_as_lines
from psymeter.administer.reading.text import normalise, shorten

_WORD = re.compile(rf"[{phrases.UNSPACED}]|[^\W_{phrases.UNSPACED}]+")
_LETTER = rf"[^\W{phrases.UNSPACED}]"
_JOINER = re.compile(" ?& ?")
_SHORT_OPTION = 3  # words; in one so short, a sign or a decimal point may be all that tells it from another


def read_choice(reply: str, options: tuple[str, ...], *, finish_reason: str = "stop") -> Answer:
    """Which of `options`, shown as A, B and so on, a reply chose: by its letter, its words or both."""
    if finish_reason in STOPPED:
        return STOPPED[finish_reason]
    letters = ascii_uppercase[: len(options)]
    text = visible_text(reply, finish_reason)
    if finish_reason != "length":
        for whole in (tuple(letters), options):
            if text in whole:
                return Answer(whole.index(text), Outcome.ANSWERED)
    # Each option's words become a short name, as the words of a sentence would pass for the reply's own claims.
    names = [f"choice{letter.lower()}" for letter in letters]
    text = _with_names(_plain(single_as_lines(shorten(text))), options, names)
    return read_answer(text, names, letters, finish_reason=finish_reason)


def _plain(text: str) -> str:
    return _JOINER.sub(" and ", normalise(text))


def _with_names(text: str, options: tuple[str, ...], names: list[str]) -> str:
    """The longest option first, as "Anger" is part of "Anger and joy"."""
    for option, name in sorted(zip(options, names, strict=True), key=lambda pair: -len(pair[0])):
        if len(option) > 1 or not option.isascii() or not option.isalpha():
            text = _pattern(option).sub(name, text)
    return text


@lru_cache(maxsize=8192)
def _pattern(option: str) -> re.Pattern[str]:
    plain = _plain(option).rstrip(".!? ") or option
    words = _WORD.findall(plain)
    body = r"[^\w\n]{0,4}".join(map(re.escape, words)) if len(words) > _SHORT_OPTION else re.escape(plain)
    return re.compile(rf"(?<!{_LETTER})(?<!\d\.){body}(?!{_LETTER}|\.\d)")
