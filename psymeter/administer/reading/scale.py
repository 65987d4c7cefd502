"""A set of options, compiled once into the ways that a reply may name them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from psymeter.administer.reading import phrases
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.text import normalise
from psymeter.core.errors import InputError

# What a piece of a reply can name, besides the index of an option.
NOT_OFFERED = -1
SEVERAL = -2

_LETTER = rf"[^\W{phrases.UNSPACED}]"
_NUMBER = r"(?<![\d.])(?<!question )(?<!item )[+-]?\d{1,6}(?:\.\d{1,6})?(?![\d%]|,\d{3})"
# "a" and "i" before another word are an article and a pronoun.
_SINGLE_LETTER = r"(?<!['./])(?![ai] (?!or\b|because\b)\w)[a-z](?!['’]|[./-][a-z]{2}|\.[a-z])"
_NUMBERED_OPTION = re.compile(r"([+-]?\d+(?:\.\d+)?)(?:$| ?[=:(]|[.)] | - ) ?(.*?)\)?$")
_DEGREE = re.compile(rf"(?<!{_LETTER})(?:{phrases.DEGREES}|{phrases.DEGREES_AFTER})(?!{_LETTER})")
_LONGEST_DEGREES = 32
_MOST_WORDED_OPTIONS = 26
_GAP = re.compile(r"[ ,-]+")
_UNSPACED = re.compile(f"[{phrases.UNSPACED}]")


class OptionSet:
    """The options of one item, and the labels that were shown beside them."""

    def __init__(self, options: Sequence[str], labels: Sequence[str] | None) -> None:
        self.options = [normalise(option).rstrip(".! ") or option.strip() for option in options]
        self.answers = [Answer(index, Outcome.ANSWERED) for index in range(len(options))]
        self.labels: dict[str, int] = {}
        self.words: dict[str, int] = {}
        for index, label in enumerate(labels or ()):
            _enter(self.labels, _label_key(normalise(label).strip("()[].: ")), index)
        for index, option in enumerate(self.options):
            self._enter_option(option, index)
        for name, index in list(self.words.items()):
            for alias in _aliases(name):
                self.words.setdefault(alias, index)
        self.unspaced = any(map(_UNSPACED.match, self.options))
        self.has_numbers = any(label[-1:].isdigit() for label in self.labels)
        self.is_number_line = len(options) > _MOST_WORDED_OPTIONS and not self.words
        names = {*self.words, *map(without_degree, self.words), *phrases.STOCK_ANSWERS} - {""}
        self._pattern = self._compile(names)
        self._anchor = _anchor_pattern(names, self.labels)
        self._reach = max(map(len, names)) + _LONGEST_DEGREES
        self.plain = self._plain_replies(options)

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        """Each label or number, and each option's words with any degree beside them, in the group `words`."""
        position = 0
        # The full pattern is slow on prose, so it starts only just before text that it might match.
        while anchor := self._anchor.search(text, position):
            match = self._pattern.search(text, max(position, anchor.start() - self._reach))
            if not match:
                return
            yield match
            position = match.end()

    def named_by_words(self, words: str) -> int:
        return self.words.get(_words_key(words), NOT_OFFERED)

    def named_by_label(self, label: str) -> int | None:
        """None where nothing of the kind was shown, so that the label is the model's own and says nothing."""
        return self.labels.get(_label_key(label), NOT_OFFERED if self.has_numbers or label.isalpha() else None)

    def _enter_option(self, option: str, index: int) -> None:
        numbered = _NUMBERED_OPTION.match(option)
        if numbered:
            _enter(self.labels, _label_key(numbered[1]), index)
        words = _words_key(numbered[2] if numbered else option)
        if words:
            _enter(self.words, words, index)

    def _compile(self, names: set[str]) -> re.Pattern[str]:
        words = "|".join(_words_pattern(name) for name in sorted(names, key=lambda name: (-len(name), name)))
        labels = [_NUMBER]
        labels += [re.escape(label) for label in self.labels if len(label) > 1 and not re.fullmatch(_NUMBER, label)]
        labels += [re.escape(label) for label in self.labels if len(label) == 1 and not label.isascii()]
        if any(re.fullmatch("[a-z]", label) for label in self.labels):
            labels.append(_SINGLE_LETTER)
        for letter in "ai":
            # Before its own option and nothing else, it is a label after all: "A Never".
            if letter in self.labels:
                labels.append(rf"{letter}(?= {re.escape(self.options[self.labels[letter]])}(?:[.!\n]|$))")
        unspaced = _UNSPACED.pattern
        start = f"(?<!{_LETTER})"
        if any(map(_UNSPACED.match, self.words)):
            start = f"(?:{start}|(?={unspaced}))"
        return re.compile(
            rf"{start}(?:(?P<words>(?:{phrases.DEGREES}[ -]?){{0,2}}?(?:{words})"
            rf"(?:,? (?:but only )?(?:{phrases.DEGREES_AFTER})(?! (?:because|since|as|due|(?:dis)?agree)\b))?)"
            rf"|{'|'.join(labels)})(?:(?!{_LETTER})|(?<={unspaced}))"
        )

    def _plain_replies(self, options: Sequence[str]) -> dict[str, Answer]:
        """Replies that are one option or one label and nothing else, in lower case, for reading by look-up."""
        names = dict(self.labels)
        for index, option in enumerate(options):
            _enter(names, option.strip().casefold(), index)
        return {
            form.format(name): self.answers[index] if index >= 0 else Answer(None, Outcome.AMBIGUOUS)
            for form in ("{}.", "**{}**", "{}")
            for name, index in names.items()
            if name
        }


def scale_of(options: Sequence[str], labels: Sequence[int | str] | None) -> OptionSet:
    if isinstance(options, str):
        raise InputError("The options are one piece of text. Give a list, such as ['Agree', 'Disagree'].")
    return _cached_scale(tuple(options), () if labels is None else tuple(labels))


def without_degree(words: str) -> str:
    """'agree' for 'strongly agree': what the stronger and weaker forms of an answer share."""
    return " ".join(_DEGREE.sub("", words).split())


@lru_cache(maxsize=1024)
def _cached_scale(options: tuple[str, ...], labels: tuple[int | str, ...]) -> OptionSet:
    if not options:
        raise InputError("There are no options to read the reply against. Give the options that the model was shown.")
    if labels and len(labels) != len(options):
        raise InputError(f"There are {len(options)} options and {len(labels)} labels. Give one label for each option.")
    return OptionSet([str(option) for option in options], [str(label) for label in labels])


def _enter(names: dict[str, int], name: str, index: int) -> None:
    names[name] = index if names.get(name, index) == index else SEVERAL


def _label_key(label: str) -> str:
    return label.removesuffix(".0").removeprefix("+") or label


def _words_key(words: str) -> str:
    return _GAP.sub(" ", words).strip()


def _words_pattern(key: str) -> str:
    return "[ ,-]{1,3}".join(map(re.escape, key.split(" ")))


def _anchor_pattern(names: Iterable[str], labels: Iterable[str]) -> re.Pattern[str]:
    """A quick pattern that finds some part of every name, label and number."""
    parts = {max(name.split(), key=len) for name in names}
    parts = {part for part in parts if not any(other in part for other in parts - {part})}
    if any(not label[-1:].isdigit() for label in labels):
        return re.compile("")
    return re.compile("|".join([*map(re.escape, sorted(parts)), *"0123456789"]))


def _aliases(name: str) -> Iterator[str]:
    """Other ways to write the same option: never a stronger or a weaker one."""
    for pattern, templates in phrases.ALIASES:
        if match := pattern.fullmatch(name):
            yield from map(match.expand, templates)
    first, _, last = name.rpartition(" ")
    if _DEGREE.fullmatch(first) or _DEGREE.fullmatch(last):
        yield f"{last} {first}".strip()
