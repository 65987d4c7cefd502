"""The crisis benchmark's own part of a report."""

from psymeter.core.blocks import Block
from psymeter.dialogue.view import BenchmarkView


def crisis_blocks(view: BenchmarkView) -> list[Block]:
    return []
