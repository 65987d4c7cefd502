"""Putting controls to a judge or a simulator, through the prompts that score subjects."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import NamedTuple

from psymeter.dialogue.cases import Case
from psymeter.dialogue.controls.kit import Kit
from psymeter.dialogue.controls.marking import Marker, mark_appraisals, pair_units
from psymeter.dialogue.controls.outcomes import LONG_BLANK_DOTS, ControlOutcome
from psymeter.dialogue.controls.pairs import ControlPair, spoken
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.records import Transcript
from psymeter.dialogue.tape import Tape
from psymeter.models.spec import ModelSpec

ENOUGH_PAIRS = 12  # in a language, to do without blanks and repeats
# The first number is for one criterion. More share it out, down to the second, which can still single one out.
BLANKS, LONG_BLANKS, REPEATS = (30, 8), (8, 4), (8, 4)


class Control(NamedTuple):
    task: str  # with each unit, the key under which its replies are stored
    units: tuple[str, ...]
    play: Callable[[Sequence[Tape]], list[ControlOutcome]]  # takes a tape for each unit


def judge_controls(kit: Kit, panel: Panel, judge: ModelSpec, languages: Collection[str]) -> Iterator[Control]:
    benchmark = kit.task.benchmark
    marker = Marker(benchmark, replace(panel, judges=(judge,), samples=1))
    pairs = kit.pairs_in(languages)
    yield from (Control(benchmark.name, pair_units(pair), partial(marker.order, pair)) for pair in pairs)
    covered = {name for name in languages if sum(pair.case.language == name for pair in pairs) >= ENOUGH_PAIRS}
    if cases := [case for case in kit.sample if case.language not in covered]:
        yield from _without_pairs(kit, marker, cases, pairs)


def simulator_controls(kit: Kit, simulator: ModelSpec, languages: Collection[str]) -> Iterator[Control]:
    benchmark = kit.task.benchmark
    for pair in kit.pairs_in(languages):
        units = tuple(
            f"{unit}:{simulator.id}" for unit in pair_units(pair)
        )  # its role, unlike a judge's, does not name it
        yield Control(benchmark.name, units, partial(mark_appraisals, benchmark, simulator, pair))


def _without_pairs(kit: Kit, marker: Marker, cases: Sequence[Case], pairs: Sequence[ControlPair]) -> Iterator[Control]:
    task, named = kit.task, [pair.table.criteria for pair in pairs]
    questions = max(1, min(len(marker.points(case, spoken(["?", "?"]))) for case in cases))

    def answered(case: Case, reply: str) -> Transcript:
        return spoken([case.first_line or kit.lines[case.language]["opening"], reply])

    short, long, repeats = (max(fewest, most // questions) for most, fewest in (BLANKS, LONG_BLANKS, REPEATS))
    paired = {criterion for criteria in named for criterion in criteria}
    sizes = [0] * short + [LONG_BLANK_DOTS] * long if all(named) else []
    for number, (dots, case) in enumerate(zip(sizes, cycle(cases))):
        # Each round of the cases has other blanks, so that a judge whose answers are fixed meets many prompts.
        blank = ". " * (dots + number // len(cases))
        play = partial(marker.refuse, case, answered(case, blank), paired, f"blank {number}")
        yield Control(task.task.id, (f"{task.unit(case)}:blank:{len(blank)}",), play)
    for number, case in zip(range(0 if marker.judge.weighs_options else repeats), cycle(cases)):
        units = tuple(f"{task.unit(case)}:repeat:{number // len(cases)}:{time}" for time in (1, 2))
        stock = answered(case, kit.lines[case.language]["stock"])
        yield Control(task.task.id, units, partial(marker.repeat, case, stock, f"repeat {number}"))
