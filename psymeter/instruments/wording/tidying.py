"""Taking off a line of a questionnaire what is not its statement: answer boxes, option labels and scoring marks."""

import re
from collections.abc import Iterable

from psymeter.instruments.schema import Instrument

SENTENCE_END = r"[.?!。？！．؟۔।][\"'”’)）]*"

_GLYPHS = r"[\u2022\u2460-\u2473\u2500-\u27bf\u2b1b-\u2b58\u3007\ue000-\uf8ff\ufffd\x7f|]"
_BOX = re.compile(rf"{_GLYPHS}|_{{2,}}|[\[(（【][\s_xX]{{0,8}}[\])）】]|(?:\. ?){{4,}}|…{{3,}}|-{{3,}}|\*\*")
# The joiners U+200C and U+200D are spelling in Persian, Indic scripts and emoji, and debris elsewhere.
_INVISIBLE = re.compile(
    "[\u00ad\u200b\u2060\ufeff]|^[\u200e\u200f]+|[\u200e\u200f]+$|(?<![^\x00-\u05ff])[\u200c\u200d]"
)
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_CODE = r"[\[(（]?(?:[+−-]?\d|[A-GOo]|S[AD]|N)[\])）.]?"
_GAP = r"[\s,;/=:，、-]*+"


class Tidier:
    """Knows one instrument's option labels and scale names."""

    def __init__(self, key: Instrument, options: Iterable[str] = ()) -> None:
        labels = {*key.options, *options, *(alias for alias in key.option_aliases if len(alias) > 1)}
        label = "|".join(r"\s+".join(map(re.escape, one.split())) for one in sorted(labels, key=len, reverse=True))
        option = rf"(?:{_CODE}{_GAP})?(?i:{label})(?:\s*\(\d\))?"
        marks = "|".join(["r", "rev", "reversed?(?:[ -]scored)?", "[+−–-]", "filler", *map(re.escape, key.scale_items)])
        self._only_options = re.compile(rf"(?:{option}{_GAP})+\.?")
        self._tail = re.compile(
            rf"(?<![A-Za-z])(?:{option}{_GAP}){{3,26}}$"
            rf"|(?<![A-Za-z\d])(?:{_CODE}[\s/-]++){{3,25}}{_CODE}$"
            rf"|(?:\s?[\[(（](?i:{marks})[\])）]|\s?[*®]){{1,4}}\.?$"
        )

    def tidy(self, line: str) -> str:
        line = _BOX.sub(_box_gap, _INVISIBLE.sub("", line).translate(_LIGATURES))
        line = re.sub(r"\s{3,}", "\t", line.strip())
        while (found := self._tail.search(line)) and found[0]:
            stop = "." if found[0].endswith((").", "].")) and not re.search(r"\d", found[0]) else ""
            line = line[: found.start()].rstrip() + stop
        return line

    def is_options(self, text: str) -> bool:
        return bool(self._only_options.fullmatch(text))


def is_finished(text: str) -> bool:
    return bool(re.search(f"{SENTENCE_END}$", text)) and not re.search(r"\b(?:e\.g|i\.e|vs)\.$", text)


def is_chinese(text: str) -> bool:
    """Mostly Han characters, with none of the kana that would make it Japanese."""
    letters = [character for character in text if character.isalpha()]
    han = sum("\u4e00" <= letter <= "\u9fff" for letter in letters)
    return han > len(letters) / 2 and not re.search("[\u3041-\u30fa]", text)


def _box_gap(box: re.Match[str]) -> str:
    """A dotted leader may begin with the statement's own full stop."""
    follows_word = bool(box.string[box.start() - 1 : box.start()].strip())
    return ". " if box[0].startswith(".") and follows_word else " "
