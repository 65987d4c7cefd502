"""Deciding which line numbers of a reply can be believed."""

from collections.abc import Sequence


def trusted(numbers: Sequence[int], count: int, *, cut_off: bool) -> list[bool]:
    """For each number, in the order written, whether it is safe to take it as the number of that line of the form."""
    present = set(numbers)
    if 0 in present or count + 1 in present:
        # Counted from zero, or a line was added somewhere and the rest moved down.
        return [False] * len(numbers)
    if present >= set(range(1, count + 1)):
        return [True] * len(numbers)
    if len(present) < len(numbers):
        # A repeat and a gap may be the two ends of a shift, so only a line that stands in its own place is kept.
        anchored = cut_off or count in present or len(numbers) == count
        in_place = {number for place, number in enumerate(numbers, 1) if number == place}
        return [anchored and number in in_place for number in numbers]
    # Numbers that run on unbroken and stop short look the same whichever line was skipped.
    stops_short = max(present, default=0) == len(numbers) and not cut_off
    return [not stops_short] * len(numbers)
