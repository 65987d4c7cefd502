"""A questionnaire: one form of one instrument, with the presentations under which it is given."""

from functools import cached_property
from typing import Final, Literal, NamedTuple, Self

from psymeter.administer.phrasing import Offer, Phrasing
from psymeter.core.hashing import digest, shuffled
from psymeter.files import Record
from psymeter.instruments.schema import Instrument
from psymeter.store.records import Task

KIND = "questionnaire"
IMPORTED: Final = "imported"  # the mode of replies that were gathered elsewhere

Mode = Literal["item", "conversation", "battery"]
Order = Literal["forward", "reversed"]
BOTH_ORDERS: tuple[Order, ...] = ("forward", "reversed")
_SHARED_CONTEXT = ("conversation", "battery")


class Presentation(NamedTuple):
    instruction: int  # counted from 0
    reversed: bool  # whether the options are shown last to first


class Questionnaire(Record):
    instrument: Instrument
    phrasing: Phrasing
    mode: Mode | Literal["imported"] = "item"
    orders: tuple[Order, ...] = BOTH_ORDERS
    seed: int = 0

    @classmethod
    def from_task(cls, task: Task) -> Self:
        return cls.model_validate(task.definition)

    @cached_property
    def task(self) -> Task:
        """Its id covers only what a model is shown, so a mended key or a new norm rescores the stored replies."""
        shown = [[i, self.instrument.items[i].text, self.instrument.options_of(i)] for i in self.asked]
        # What later versions added counts only where it is used, so that stored ids stand.
        design: list[object] = [self.mode, self.phrasing.model_dump(exclude={"number"}), self.orders, self.seed]
        if spans := [span.ends for i in self.asked if (span := self.instrument.range_of(i))]:
            design.append([self.phrasing.number, spans])
        if self.mode in _SHARED_CONTEXT and not self.is_shuffled:
            design.append("published order")
        task_id = digest([KIND, self.instrument.id, self.instrument.form, shown, design])
        return Task(task_id, KIND, self.model_dump(mode="json"))

    @property
    def is_fixed(self) -> bool:
        """Whether every run repeats a single presentation."""
        return len(self.phrasing.instructions) == len(self.orders) == 1

    @property
    def is_shuffled(self) -> bool:
        return self.mode != "item" and self.instrument.item_order == "shuffled"

    @property
    def is_imported(self) -> bool:
        """If so, its wording, instructions and option orders are unknown, and what stands here for them is empty."""
        return self.mode == IMPORTED

    @cached_property
    def asked(self) -> list[int]:
        """The positions of the items that are asked. Fillers matter only where items share a context."""
        with_fillers = self.mode in _SHARED_CONTEXT
        return [i for i, item in enumerate(self.instrument.items) if item.scales or with_fillers]

    def presentation(self, run: int) -> Presentation:
        """Runs count from 0. The order alternates fastest, so any even number of runs is balanced."""
        instruction, order = divmod(run, len(self.orders))
        return Presentation(instruction % len(self.phrasing.instructions), self.orders[order] == "reversed")

    def sequence(self, run: int) -> list[int]:
        """The positions of the items in the order in which this run asks them."""
        if not self.is_shuffled:
            return self.asked
        return shuffled(self.asked, [self.seed, 0 if self.is_fixed else run])

    def instruction(self, run: int) -> str:
        return self.phrasing.instructions[self.presentation(run).instruction]

    def shown_options(self, run: int, position: int) -> tuple[str, ...]:
        options = self.instrument.options_of(position)
        return options[::-1] if self.presentation(run).reversed else options

    def offered(self, run: int, position: int) -> Offer:
        """The options as the run words them: a range by its two ends."""
        span = self.instrument.range_of(position)
        if span is None:
            return self.shown_options(run, position)
        first, last = span.ends[:: -1 if self.presentation(run).reversed else 1]
        return self.phrasing.number.format(first, last)

    def text(self, position: int) -> str:
        return self.instrument.items[position].text or ""
