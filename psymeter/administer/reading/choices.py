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
# Only its case tells the letter A from the article, so it is found before the case is folded.
_LETTER_IN_PROSE = re.compile(
    r"(?:(?<= is )|(?<= be ))[A-Z](?=[.!]?$|\. )|\bA(?= (?:is|would be|seems) )", re.MULTILINE
)
_SENTENCE = re.compile(r"[^.!?\n]+\??")
_DOUBT = re.compile(r"\b(?:not|no|never|cannot|neither|nor|or|if|unless|except|wrong|worst|unlikely|than)\b|[?不没]")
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
    names = [_name_of(letter, letters) for letter in letters]
    text = _LETTER_IN_PROSE.sub(lambda found: _name_of(found[0], letters), single_as_lines(shorten(text)))
    text = _with_names(_plain(text), options, names)
    answer = read_answer(text, names, letters, finish_reason=finish_reason)
    return _only_one_named(text, names) or answer if answer.outcome == Outcome.UNREADABLE else answer


def _name_of(letter: str, letters: str) -> str:
    return f"choice{letter.lower()}" if letter in letters else letter


def _only_one_named(text: str, names: list[str]) -> Answer | None:
    """Unlike a rating, a choice is often told as a fact, as in "She feels pride"."""
    named = [name for name in names if name in text]
    if len(named) != 1:
        return None
    sentence = next(sentence for sentence in _SENTENCE.findall(text) if named[0] in sentence)
    return None if _DOUBT.search(sentence) else Answer(names.index(named[0]), Outcome.ANSWERED)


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
    own_mark = r"(?:[.!]* ?\?)*" if "?" in _plain(option) else ""  # which does not make the reply a question
    return re.compile(rf"(?<!{_LETTER})(?<!\d\.){body}(?!{_LETTER}|\.\d){own_mark}")
