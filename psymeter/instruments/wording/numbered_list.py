"""Finding the numbered statements of a questionnaire among its titles, instructions, page headers and wrapped lines."""

import logging
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from psymeter.core.errors import InputError
from psymeter.instruments.wording.tidying import SENTENCE_END, Tidier, is_chinese, is_finished

log = logging.getLogger(__name__)

MAX_NUMBER_GAP = 10  # a longer jump is a year or a page, and no lost item
MAX_ITEM_LINES = 100
FEW_ITEMS = 5
SHORTEST_WRAPPED = 40  # characters; no page breaks a shorter line

_START = re.compile(
    r"(?:[-*#>]+\s+)?(?P<lead>[(\[（第#]?(?i:item|question|no\.|[a-z]{1,4}[-_]?(?=\d))?)\s?(?P<number>\d{1,4})"
    r"(?:\s*(?P<mark>[.):\]、．）：题]+|[,;]|[-–—](?=\s))(?!\d+\W)|(?=\s|$|[\u4e00-\u9fff]))\s*(?P<text>.*)"
)
_PAGE_FURNITURE = re.compile(
    r"(?i)^\W*(?:page|p\.|第)?\s*\d+\s*(?:(?:of|/)\s*\d+|页.*)?\W*$|\bpage \d+|©|^copyright\b|https?://|\bwww\."
    r"|^\W*(?:please turn|continued|turn over)\b"
)
_TAIL = re.compile(rf"(?P<statement>.*[^\W\d][\"'”’)]*{SENTENCE_END})(?P<tail>[^.?!。？！]+)")


@dataclass(frozen=True)
class _Start:
    """A line that may begin an item."""

    number: int
    style: tuple[str, str, bool]  # what stands before and after the number, and whether it has a line to itself
    first_line: int
    text_line: int
    text: str


def numbered_items(raw_lines: list[str], tidier: Tidier, source: object) -> dict[int, str]:
    """Each statement by its printed number."""
    lines = _without_shared_tails([tidier.tidy(line) for line in raw_lines])
    starts = _item_starts(_possible_starts(lines, tidier), source)
    ends = [*(start.first_line for start in starts[1:]), len(lines)]
    page = _Page(lines, raw_lines, tidier, starts, ends)
    return {start.number: page.statement(start, end) for start, end in zip(starts, ends, strict=False)}


def _without_shared_tails(lines: list[str]) -> list[str]:
    """Drop what follows the full stop on many lines alike, or in a column of its own: answer labels in any language."""
    split = [_TAIL.fullmatch(line) for line in lines]
    tails = Counter(found["tail"].strip() for found in split if found)
    many = max(3, sum(bool(_START.fullmatch(line)) and not line.isdigit() for line in lines) // 3)

    def is_extra(tail: str) -> bool:
        return tail.startswith("\t") or tails[tail.strip()] >= many

    return [
        found["statement"] if found and is_extra(found["tail"]) else line
        for line, found in zip(lines, split, strict=True)
    ]


def _possible_starts(lines: list[str], tidier: Tidier) -> list[_Start]:
    filled = [(index, line) for index, line in enumerate(lines) if line] + [(0, "")]
    starts = []
    for (index, line), (next_index, next_line) in pairwise(filled):
        if not (found := _START.fullmatch(line)):
            continue
        alone = not found["text"] and not _START.fullmatch(next_line)
        text = next_line if alone else found["text"]
        if re.search(r"[^\W\d]{2}", text) and not text.startswith("=") and not tidier.is_options(text):
            style = (found["lead"], found["mark"] or "", alone)
            starts.append(_Start(int(found["number"]), style, index, next_index if alone else index, text))
    # Options printed under every item repeat with the same number.
    repeats = Counter((start.number, start.text) for start in starts)
    return [start for start in starts if repeats[start.number, start.text] < 3]


def _item_starts(possible: list[_Start], source: object) -> list[_Start]:
    """The longest list that is numbered in one style, with any item that strays from the style put back in."""
    by_style = defaultdict(list)
    for start in possible:
        by_style[start.style].append(start)
    lists = []
    for starts in by_style.values():
        longest = _rising(starts)
        lists += [longest, _rising(sorted(set(starts) - set(longest), key=_line)), _shuffled(starts)]
    chosen = max(lists, key=lambda found: (len(found), sum(len(start.text) for start in found)), default=[])
    if not chosen:
        return []
    if any(len(other) == len(chosen) > FEW_ITEMS and set(other).isdisjoint(chosen) for other in lists):
        log.warning(f"{source} holds two lists of {len(chosen)}. This one is taken, which begins: {chosen[0].text}")
    for start in by_style[chosen[0].style]:
        inside = chosen[0].first_line < start.first_line < chosen[-1].first_line
        if inside and start not in chosen and start.style[1] and not start.text[0].islower():
            raise InputError(f"{source}: item number {start.number} is used twice or is out of place. Correct it.")
    for start in [*possible, *reversed(possible)]:
        if _fills_gap(start, chosen):
            chosen = sorted([*chosen, start], key=_line)
    return chosen


def _line(start: _Start) -> int:
    return start.first_line


def _rising(starts: list[_Start]) -> list[_Start]:
    best: dict[int, list[_Start]] = {}  # by its last number; a later list beats numbered instructions above it
    for start in starts:
        before = max((best.get(start.number - gap, []) for gap in range(1, MAX_NUMBER_GAP + 1)), key=len)
        rival = best.get(start.number, [])
        stray = start.text[0].islower() or _PAGE_FURNITURE.search(start.text)
        is_fresh = not rival or not before or before[-1].first_line > rival[-1].first_line
        if len(before) + 1 > len(rival) or (len(before) + 1 == len(rival) and is_fresh and not stray):
            best[start.number] = [*before, start]
    return max(best.values(), key=len, default=[])


def _shuffled(starts: list[_Start]) -> list[_Start]:
    """The closing items, if they hold each number once in any order, as two columns of a table do."""
    last: dict[int, _Start] = {}
    for start in reversed(starts):
        if last.setdefault(start.number, start) is not start:
            break
    return list(last.values())[::-1] if set(last) == set(range(1, len(last) + 1)) else []


def _fills_gap(start: _Start, chosen: list[_Start]) -> bool:
    lines = {item.number: item.first_line for item in chosen}
    before, after = lines.get(start.number - 1), lines.get(start.number + 1)
    if start.number in lines or not start.number or (before is None and after is None):
        return False
    at_an_end = before is None or after is None
    if at_an_end and (start.style[2] or start.text[0].islower() or not (start.style[1] or is_finished(start.text))):
        return False
    return (before is None or before < start.first_line) and (after is None or start.first_line < after)


class _Page:
    """Decides which of the lines after an item's first belong to it."""

    def __init__(self, lines: list[str], raw: list[str], tidier: Tidier, starts: list[_Start], ends: list[int]) -> None:
        self._lines, self._raw, self._tidier = lines, raw, tidier
        self._repeats = Counter(map(_without_digits, lines))
        self._after_breaks = {line for above, line in pairwise(lines) if not above}
        self._many = max(3, len(starts) / 2)
        blocks = [lines[start.text_line : end] for start, end in zip(starts, ends, strict=False)]
        self._has_full_stops = sum(any(map(is_finished, block)) for block in blocks) > 0.7 * len(blocks)
        self._others_wrap = any(_is_mid_sentence(line) for block in blocks[:-1] for line in block[1:])

    def statement(self, start: _Start, end: int) -> str:
        is_last = end == len(self._lines)
        text, taken = start.text, start.text_line
        following = [index for index in range(taken + 1, min(end, taken + MAX_ITEM_LINES)) if self._has_words(index)]
        for place, index in enumerate(following):
            line, rest = self._lines[index], [self._lines[later] for later in following[place:]]
            adjacent = all(raw.strip() for raw in self._raw[taken + 1 : index])
            if is_finished(text):
                after_abbreviation = line[0].islower() and (adjacent or not is_last) and any(map(is_finished, rest))
                wraps = after_abbreviation or (adjacent and self._is_indented(index, start))
                wraps = wraps and not self._is_repeated(line)
            elif self._has_full_stops:
                wraps = self._goes_on(rest, adjacent, is_last)
            else:
                wraps = not self._is_repeated(line) and (_is_mid_sentence(line) or (adjacent and not is_last))
            if wraps and is_last and (is_finished(text) or not self._has_full_stops):
                wraps = self._ends_last_item(start, text, line)
            if wraps:
                text, taken = _join(text, line), index
            elif self._is_repeated(line):
                continue
            elif not is_last:
                log.warning(f"Left out, as no part of item {start.number}: {line}")
            elif is_finished(text) or not self._has_full_stops:
                break
        if self._has_full_stops and not is_finished(text):
            log.warning(f"Item {start.number} has no full stop. Check that it is whole: {text}")
        return " ".join(self._tidier.tidy(text).split())

    def _ends_last_item(self, start: _Start, text: str, line: str) -> bool:
        """With no full stop to go by, the line may as well be a closing remark, so the user is shown the choice."""
        if len(text) < SHORTEST_WRAPPED and not self._others_wrap:
            log.warning(f"Left out, as no part of item {start.number}. If it is, put it on the item's line: {line}")
            return False
        log.warning(f"Taken as the end of item {start.number}. If it is a closing remark, delete it: {line}")
        return True

    def _goes_on(self, rest: list[str], adjacent: bool, is_last: bool) -> bool:
        """Whether the first of these lines belongs to a sentence that is still open."""
        line, closes = rest[0], any(map(is_finished, rest))
        if _is_mid_sentence(line):
            return closes or not self._is_repeated(line)
        if self._is_repeated(line):  # a page header, unless several items end alike
            return adjacent and closes and (is_finished(line) or line not in self._after_breaks)
        return (adjacent and (closes or not is_last)) or (is_finished(line) and not is_last)

    def _has_words(self, index: int) -> bool:
        line = self._lines[index]
        if not re.search(r"[^\W\d_]", line):
            return bool(re.fullmatch(rf"\d+{SENTENCE_END}", line))  # a sentence may end in a number
        return not _PAGE_FURNITURE.search(line) and not self._tidier.is_options(line)

    def _is_repeated(self, line: str) -> bool:
        return self._repeats[_without_digits(line)] >= (self._many if line[0].islower() else 2)

    def _is_indented(self, index: int, start: _Start) -> bool:
        own, first = (len(raw) - len(raw.lstrip()) for raw in (self._raw[index], self._raw[start.first_line]))
        return own > first + 1 and is_finished(self._lines[index])


def _without_digits(line: str) -> str:
    return re.sub(r"[\d\s]", "", line)


def _is_mid_sentence(line: str) -> bool:
    return line.lstrip("\"'“‘(")[:1].islower() or bool(re.match(r"I\b|\d", line))


def _join(text: str, line: str) -> str:
    runs_on = re.search(r"\w-$", text) or is_chinese(text[-4:] + line[:4])
    return text + line if runs_on else f"{text} {line}"
