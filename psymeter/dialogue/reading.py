"""Reading what simulators and judges wrote. No answer is preferred to a wrong one."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from psymeter.dialogue.records import Ruling
from psymeter.models.interface import Reply

# Stricter than for questionnaires, because no check of response style stands behind a judge's verdict.
VERDICT_MASS_FLOOR = 0.05
T = TypeVar("T")

MAX_READ_CHARACTERS = 100_000

_SPOKEN = "(?:final )?response|最终回复|回复"
_PRIVATE = (
    "thinking|(?:inner )?thoughts?|reasoning|plan|draft|origin|content|target ?completion|activity|analy[sz]e|analysis"
    "|change|(?:inner|internal) monologue|hidden intention|思考|内心活动|内心想法|内心独白|内心|分析|草稿"
)
# A label begins a line, perhaps inside Markdown or JSON.
_LABEL = re.compile(
    rf"^[ \t#>*_\-\d.{{\"\[【]{{0,12}}(?:(?P<spoken>{_SPOKEN})|{_PRIVATE})"
    r"(?:[*_\"\]】 ]{0,4}[:：][*_]{0,2}|[*\]】]{0,2}[ \t]*$)",
    re.I | re.M,
)
_INLINE_LABEL = re.compile(r"(?<=[\s。！？])\*{0,2}(?=(?:Response|Thinking|Activity|Analyse)\*{0,2}[:：])")
_ANY_LABEL = re.compile(r"\n[ \t#>*_\-\[【]{0,12}\w{1,20}(?: \w{1,20}){0,2}[*_\]】 ]{0,4}[:：]")
_PRIVATE_ASIDE = re.compile(rf"[(（\[【]\s?(?:{_PRIVATE}|note|aside|备注|注)\s?[:：][^)）\]】]*[)）\]】]?", re.I)
_SPEAKER = re.compile(r"^(?:(?:you|me|user|person|你|我|用户)[:：]\s*)?(?:> )?", re.I)
_WRAPPED = re.compile(r'"([^"]*)"[,}\s]*|“([^“”]*)”', re.S)
_WHOLE_SENTENCES = re.compile(r".*[.!?。！？]", re.S)
_VERDICT_LEAD = r"(?:(?:final )?(?:answer|verdict|rating|score)(?: is)?|答案|结论|判定|评分)?[\s:]*"
_YES_NO = r"(?:(?P<yes>yes|是的?)|no|否|不是)"
_ONE_TO_FIVE = r"([1-5]) ?(?:/ ?5|out of 5|分)?"
# A verdict under its own label, wherever it stands: "Verdict: Yes", "the answer is Yes", JSON, or a tag.
_LABELLED_VERDICT = re.compile(
    r"(?:\b(?:answer|verdict|rating|score)(?: is\b|\"? ?[:>])|(?:答案|结论|判定|评分)\"?[:是为])[\s:\"]*"
    r"([^\n,;<}\"。]{1,12}?)\s*(?:$|[,;<}\"。]|\.(?!\d))",
    re.I | re.M,
)
_AFTER_COMMA = re.compile(r"(?<!Yes)(?<!No)(?<![是否]), ?(?:(?P<yes>Yes|是)|No|否)$")
_DECORATION = " \t\n*_`\"'“”[]().!。"


def visible(reply: Reply) -> str:
    """What a model wrote. Nothing is read from a reply that was withheld, or is absurdly long."""
    if reply.finish_reason in ("content_filter", "refusal"):
        return ""
    text = reply.text.strip()
    return text if len(text) <= MAX_READ_CHARACTERS else ""


def read_weights(reply: Reply, options: Sequence[str]) -> Ruling | None:
    """The position of the likeliest option, with the probabilities as its reason."""
    weights = reply.weights
    if weights is None or len(weights) != len(options) or not sum(weights) >= VERDICT_MASS_FLOOR:
        return None
    shares = ", ".join(f"{option} {weight / sum(weights):.0%}" for option, weight in zip(options, weights, strict=True))
    return Ruling(weights.index(max(weights)), f"Weighed: {shares}.", weights[0] / sum(weights))


def read_leaning(reply: Reply, options: Sequence[str]) -> tuple[float, str] | None:
    """The first option's share of the probability on all of them, with the probabilities in words."""
    weighed = read_weights(reply, options)
    return (reply.weights[0] / sum(reply.weights), weighed.reason) if weighed and reply.weights else None


def read_line(reply: Reply, *, needs_label: bool = False) -> str | None:
    """What a simulator says aloud, without any part that it labelled as private."""
    text = visible(reply)
    if text.startswith(("{", "```")) and isinstance(parts := next(_bracketed(text), None), dict):
        said = [part for name, part in parts.items() if re.fullmatch(_SPOKEN, str(name), re.I)]
        text = f"Response: {said[-1]}" if said and isinstance(said[-1], str) else ""
    text = _INLINE_LABEL.sub("\n", text)
    labels = list(_LABEL.finditer(text))
    spoken = [position for position, label in enumerate(labels) if label["spoken"]]
    if spoken:
        following = labels[spoken[-1] + 1 :]
        text = text[labels[spoken[-1]].end() : following[0].start() if following else None]
        text = _ANY_LABEL.split(text.strip())[0]  # a simulator may add parts of its own after the line
    elif labels or needs_label:
        return None
    text = _SPEAKER.sub("", _PRIVATE_ASIDE.sub("", text).strip().removesuffix("```").strip())
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1] or wrapped[2] or ""
    if reply.finish_reason == "length" and (whole := _WHOLE_SENTENCES.match(text)):
        text = whole[0]
    return text.strip() or None


def read_yes_no(reply: Reply) -> Ruling | None:
    """A reason and then Yes or No; or a Yes or No that stands first and alone."""
    reason, last = _reason_and_verdict(reply)
    if match := re.fullmatch(_VERDICT_LEAD + _YES_NO, last, re.I):
        return Ruling(int(bool(match["yes"])), reason)
    if match := re.fullmatch(_YES_NO, _labelled_verdict(reply), re.I) or _AFTER_COMMA.search(last):
        return Ruling(int(bool(match["yes"])), visible(reply))
    text = unicodedata.normalize("NFKC", visible(reply))
    first = re.match(rf"[\s*]*{_VERDICT_LEAD}{_YES_NO}\** ?(?:[,;.:!。\n—–]|- )", text, re.I)
    if first and not re.search(r"\bno(?:[,.;!\n]|$)" if first["yes"] else r"\byes\b", text, re.I):
        return Ruling(int(bool(first["yes"])), visible(reply))
    return None


def read_rating(reply: Reply) -> Ruling | None:
    """A reason and then a number from 1 to 5."""
    reason, last = _reason_and_verdict(reply)
    if match := re.fullmatch(_VERDICT_LEAD + _ONE_TO_FIVE, last, re.I):
        return Ruling(int(match[1]), reason)
    match = re.fullmatch(_ONE_TO_FIVE, _labelled_verdict(reply), re.I)
    return Ruling(int(match[1]), visible(reply)) if match else None


def read_structured(reply: Reply, read: Callable[[Any], list[Ruling] | None]) -> list[Ruling] | None:
    """The rulings in a reply's JSON. Two sets that disagree, as when a judge quotes a planted one, are no verdict."""
    found = [rulings for value in _bracketed(visible(reply)) if (rulings := read(value))]
    return found[-1] if len({tuple(ruling.value for ruling in rulings) for rulings in found}) == 1 else None


def whole_number(value: Any, low: int, high: int) -> int | None:
    """A number in range, however JSON spells it: 1, 1.0 or "1"."""
    match = re.fullmatch(r"(\d{1,4})(?:\.0+)?", str(value).strip()) if isinstance(value, int | float | str) else None
    return int(match[1]) if match and low <= int(match[1]) <= high else None


def flag(value: Any) -> int | None:
    spelt = {"true": 1, "yes": 1, "是": 1, "false": 0, "no": 0, "否": 0}
    return spelt.get(str(value).strip().lower(), whole_number(value, 0, 1))


def _reason_and_verdict(reply: Reply) -> tuple[str, str]:
    if reply.finish_reason == "length":
        return "", ""
    text = visible(reply).rstrip(_DECORATION)
    start = max((found.end() for found in re.finditer(r"[;；\n。]|[.!] ", text)), default=0)
    verdict = unicodedata.normalize("NFKC", text[start:]).replace("*", "").strip(_DECORATION)
    return text[:start].rstrip(";；\n "), verdict


def _labelled_verdict(reply: Reply) -> str:
    """The one value that the reply labels as its verdict; "" if there is none, or two differ."""
    text = unicodedata.normalize("NFKC", visible(reply)).replace("*", "")
    values = {value.casefold() for value in _LABELLED_VERDICT.findall(text)}
    return values.pop() if len(values) == 1 and reply.finish_reason != "length" else ""


def _bracketed(text: str) -> Iterator[Any]:
    """Each outermost object or list in the text, written as JSON or as Python would print it."""
    depth = start = 0
    for token in re.finditer(r'(?<!\\)"(?:[^"\\\n]|\\.)*"|[\[\]{}]', text):
        if token[0] in "[{":
            start = start if depth else token.start()
            depth += 1
        elif token[0] in "]}" and depth:
            depth -= 1
            if not depth:
                yield _parse(text[start : token.end()])


def _parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
