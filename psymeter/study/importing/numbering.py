"""Which number in an imported reply stands for which option. Where the replies leave that open, the user says."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from psymeter.administer.imported import read_imported
from psymeter.core.errors import InputError
from psymeter.files.tables import parse_number
from psymeter.instruments.people.coding import parse_coding
from psymeter.instruments.schema import Instrument

logger = logging.getLogger(__name__)

MOST_OFF_SCALE = 0.2  # models do leave the scale, but past this share the table has another one

Labels = tuple[str, ...]  # one for each option, in the key's order
Tally = Counter[tuple[str, tuple[str, ...]]]  # how often each reply was given, with the options of its item


def labels_for(key: Instrument, replies: Tally, coding: str | Sequence[str | float] | None) -> Labels:
    """What was shown beside the options; nothing where the replies are in the options' own words."""
    if coding is not None:
        return _checked(key, _given(key, coding), replies)
    own = _as_labels([parse_number(option) for option in key.options])
    published = own or _published(key)
    usual = [_as_labels(range(first, first + len(key.options))) for first in (1, 0)]
    numeric = Counter({entry: times for entry, times in replies.items() if any(map(str.isdigit, entry[0]))})
    candidates = [labels for labels in (published, *usual) if labels]
    if not own and not any(_is_read(e, labels) and not _is_read(e, ()) for e in numeric for labels in candidates):
        return _checked(key, published, replies) if _numbers(replies) else ()
    # A reversed coding fits bare numbers as well as any. Only replies such as "1 - Agree" can speak for it.
    read = {labels: _count_read(numeric, labels) for labels in (*candidates, *(each[::-1] for each in candidates))}
    best = max(read, key=read.__getitem__)
    if not published or read[best] > read[published]:
        why = f"its coding is {_described(key, published)}" if published else "no coding is published for it"
        raise InputError(
            f"The replies are numbers that do not settle which option of the {key.label} is which: {why}. Say which: "
            f"{_flag(best)} means {_described(key, best)}, and {_flag(best[::-1])} means the opposite."
        )
    if not own:
        logger.info("Numbers are read as raw answers, with the coding %s.", _described(key, published))
        if rival := next((other for other in usual if other != published and read[other] >= read[published]), None):
            logger.warning("These numbers would also fit another coding. If it is theirs, add %s.", _flag(rival))
    return _checked(key, published, replies)


def _given(key: Instrument, coding: str | Sequence[str | float]) -> Labels:
    given = parse_coding(key, coding)
    if given.is_points:
        raise InputError("import-replies takes replies as they were given, not points. Give --coding as in 1-5.")
    return given.words or _as_labels(given.numbers)


def _published(key: Instrument) -> Labels:
    is_plain = all(a < b for a, b in pairwise(key.points)) and not any(item.points for item in key.items)
    return _as_labels(key.coding or (key.points if is_plain else ()))


def _as_labels(numbers: Sequence[float | None]) -> Labels:
    return () if None in numbers else tuple(f"{number:g}" for number in numbers)


def _is_read(entry: tuple[str, tuple[str, ...]], labels: Labels) -> bool:
    return read_imported(*entry, labels).index is not None


def _count_read(replies: Tally, labels: Labels) -> int:
    return sum(times for entry, times in replies.items() if _is_read(entry, labels))


def _numbers(replies: Tally) -> Counter[str]:
    numbers: Counter[str] = Counter()
    for (text, _), times in replies.items():
        if text and parse_number(text) is not None:
            numbers[text] += times
    return numbers


def _checked(key: Instrument, labels: Labels, replies: Tally) -> Labels:
    numbers = _numbers(replies)
    stray = Counter({text: times for text, times in numbers.items() if text not in labels})
    examples = ", ".join(text for text, _ in stray.most_common(3))
    if stray.total() > MOST_OFF_SCALE * replies.total():
        scale = f"off the scale ({_described(key, labels)})" if labels else f"no option of the {key.label}"
        raise InputError(
            f"{stray.total():,} replies, such as {examples}, are {scale}. Check --instrument, or give the number of "
            f"each of its {len(key.options)} options with --coding."
        )
    if stray:
        logger.warning("Numbers off the scale (%s) count as missing. There are %s.", examples, f"{stray.total():,}")
    return labels


def _described(key: Instrument, labels: Labels) -> str:
    return f"{labels[0]} = {key.options[0]} to {labels[-1]} = {key.options[-1]}"


def _flag(labels: Labels) -> str:
    return f"--coding {labels[0]}-{labels[-1]}"
