"""Labels in words that psymeter does not know, such as a translation's: what they still show about the numbers."""

import logging
import re
from collections import Counter
from collections.abc import Mapping

from psymeter.core.errors import InputError
from psymeter.instruments.people.cells import SheetCell, plain_words
from psymeter.instruments.schema import Instrument

log = logging.getLogger(__name__)

Labels = Mapping[float, str]  # the words of each number in one column

_DENIES = re.compile(
    r"(?i)\b(not|no|never|untrue|false|disagree|inaccurate|nicht|nie|niet|nooit|oneens|pas|jamais|désaccord|nada|não"
    r"|nunca|desacuerdo|discordo|non|mai|disaccordo)\b|n['’]t\b|不|ない"
)


def unknown_words(cells: dict[str, SheetCell]) -> set[str]:
    """A label counts as one only if its column never has that number or letter without it, as "2 maybe" beside 2."""
    spellings = Counter((cell.number, cell.option) for cell in set(cells.values()))
    return {
        text
        for text, cell in cells.items()
        if cell == SheetCell() or (cell.label and spellings[cell.number, cell.option] > 1)
    }


def recodings(labels: Mapping[int, Labels], forward: set[int]) -> dict[int, dict[float, float]]:
    """For each item that gives the sheet's usual labels other numbers: the usual number for each of its own.

    Survey tools recode a reversed item this way. What is usual is seen in the `forward` items.
    """
    codes = {item: {plain_words(words): number for number, words in own.items()} for item, own in labels.items()}
    votes = Counter(pair for item in (forward & set(codes)) or codes for pair in codes[item].items())
    usual = {words: number for (words, number), _ in reversed(votes.most_common())}
    found = {}
    for item, own in codes.items():
        shared = {number: usual[words] for words, number in own.items() if words in usual}
        if len(shared) == len(own) == len(set(shared.values())) and any(old != new for old, new in shared.items()):
            found[item] = shared
    return found


def recoded(number: float, usual: dict[float, float]) -> float:
    """Where only the ends of a mirrored scale have labels, the numbers between them are mirrored too."""
    sums = {old + new for old, new in usual.items()}
    return usual.get(number, sums.pop() - number if len(sums) == 1 else number)


def check_direction(key: Instrument, labels: Labels, numbers: tuple[float, ...], source: object) -> None:
    """Say what the labels at the ends are scored as, and stop if they seem to say the opposite."""
    options = dict(zip(numbers, key.options, strict=True))
    labelled = [number for number in numbers if number in labels]
    if not labelled:
        return
    ends = dict.fromkeys((labelled[0], labelled[-1]))
    scored_as = " and ".join(f"{number:g} ('{labels[number]}') as '{options[number]}'" for number in ends)
    opposite = f"--coding {numbers[-1]:g}-{numbers[0]:g}"
    if runs_backwards(key, labels, numbers):
        raise InputError(
            f"{source}: the published coding would score {scored_as}, and the labels seem to run the other way. "
            f"Choose {opposite} if they do, or --coding {numbers[0]:g}-{numbers[-1]:g} if they do not."
        )
    if _agreement(key, labels, numbers):
        log.info(f"The sheet has labels of its own, and is scored with {scored_as}.")
    else:
        log.warning(f"The labels are unknown, so check this: psymeter scores {scored_as}. If not, add {opposite}.")


def runs_backwards(key: Instrument, labels: Labels, numbers: tuple[float, ...]) -> bool:
    return _agreement(key, labels, numbers) < 0 or _counts_down([labels[n] for n in numbers if n in labels])


def _agreement(key: Instrument, labels: Labels, numbers: tuple[float, ...]) -> int:
    first, last = labels.get(numbers[0]), labels.get(numbers[-1])
    return _slope(first, last) * _slope(key.options[0], key.options[-1]) if first and last else 0


def _slope(first: str, last: str) -> int:
    """1 where the scale runs from denial to assent, -1 where it runs back, and 0 where the words do not say."""
    return bool(_DENIES.search(first)) - bool(_DENIES.search(last))


def _counts_down(labels: list[str]) -> bool:
    """Whether people saw numbers beside the labels that run against the stored ones."""
    shown = [int(found[0]) for label in labels if (found := re.match(r"\d{1,2}\b", label))]
    return len(shown) > 1 and shown[0] > shown[-1]
