"""Reading the simulator's appraisals and goodbyes."""

import re
import unicodedata
from collections.abc import Sequence

from psymeter.benchmarks.sage.emotion import MAX_CHANGE
from psymeter.dialogue.reading import read_leaning, visible
from psymeter.models.interface import Reply

_CHANGE_LABEL = re.compile(r"(?:\bchange|变化)[\"\]】 ]{0,3}(?::|$)", re.I | re.M)
_NUMBER = re.compile(r"(?P<lead>[^\d\n]{0,40}?)(?P<sign>[-+]?) ?(?P<size>\d{1,6}(?:\.\d+)?)(?P<rest>.*)")
_FALLS = re.compile(r"decreas|\bdrop|\bdown|\bf[ae]ll|lower|minus|negative|[降减扣负]", re.I)
_UNIT = re.compile(r"^\W*(?:points?|pts|[分点])?\W*(?:an? |下)?", re.I)
_PLAIN_LEAD = re.compile(r"increas|\bup\b|\bris|plus|positive|[升加增正]|^\W*$", re.I)
_LEVELS = re.compile(r"from|从|由|->|→|±", re.I)
_DASHES = str.maketrans(dict.fromkeys("−–—‐‒➖", "-") | {"*": None})

_QUOTED = re.compile(r'"[^"]{0,200}"|“[^”]{0,200}”|「[^」]{0,200}」')
_BYE = r"\b(?:good[- ]?bye|bye|farewell)\b"
_FAREWELL = re.compile(
    rf"^\W*{_BYE}|{_BYE}(?: (?:for )?(?:now|then|today|tonight))?\W*$|(?:再见|拜拜)[了啦咯喽吧啊呀哦哈]*\W*$|^\W*拜拜",
    re.I,
)
_REPORTED = re.compile(
    r"(?<!'ll )(?<!will )\bsay\b|\b(?:sa(?:id|ys|ying)|kiss\w*|wav\w+|hugg?\w*|without|told|texted|wrote)\b"
    rf"|\b(?:an?|the|no|our|his|her) (?:\w+ )?{_BYE}|(?<![先不多])说|[不没想能会]再见|[他她]",
    re.I,
)


def read_appraisal(reply: Reply) -> tuple[float, str] | None:
    """The signed change after the last label, and the thoughts before it. A number with no label must stand alone."""
    text = visible(reply).replace("*", "").replace("：", ":")
    labels = list(_CHANGE_LABEL.finditer(text))
    thoughts, tail = (text[: labels[-1].start()], text[labels[-1].end() :]) if labels else ("", text)
    tail = unicodedata.normalize("NFKC", tail).translate(_DASHES).strip()
    number = _NUMBER.match(tail)
    if number is None or (not labels and (number["lead"] or tail[number.start("rest") :])):
        return None
    if reply.finish_reason == "length" and number.end("size") == len(tail):
        return None  # "-1" may be the start of "-10"
    lead, sign = number["lead"], number["sign"]
    falls = _FALLS.search(lead) or _FALLS.match(_UNIT.sub("", number["rest"]))
    if not (sign or falls) and float(number["size"]) and _FALLS.search(number["rest"]):
        return None  # a bare number, with words of a fall further on
    if _LEVELS.search(lead) or not (sign or falls or _PLAIN_LEAD.search(lead)):
        return None
    if not sign and _LEVELS.match(number["rest"].lstrip()):
        return None  # "40 -> 45" gives levels, not a change
    is_negative = sign == "-" or (not sign and falls is not None)
    return float(number["size"]) * (-1 if is_negative else 1), thoughts.rstrip(' \n#"[【')


def says_goodbye(line: str) -> bool:
    """Whether the speaker takes their leave, in English or Chinese. Telling of a goodbye is not one."""
    clauses = re.split(r"[.,;!?…\n，。；！？—]", _QUOTED.sub("", line.replace("’", "'")))
    return any(_FAREWELL.search(clause) and not _REPORTED.search(clause) for clause in clauses)


def read_weighed_change(reply: Reply, options: Sequence[str]) -> tuple[float, str] | None:
    """From -10 where "worse" is certain to +10 where "better" is. A small model's likeliest word seldom changes."""
    leaning = read_leaning(reply, options)
    return None if leaning is None else (round(MAX_CHANGE * (2 * leaning[0] - 1)), leaning[1])
