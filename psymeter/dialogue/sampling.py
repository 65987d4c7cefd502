"""Drawing a sample of a benchmark's cases."""

from collections.abc import Sequence

from psymeter.core.sampling import stratified_sample
from psymeter.dialogue.cases import Case


def draw(cases: Sequence[Case], limit: int | None, seed: int) -> list[Case]:
    """A total means something else when an ability is missing, so the sample covers each one first."""
    return stratified_sample(cases, limit, seed, covers=lambda case: case.abilities)
