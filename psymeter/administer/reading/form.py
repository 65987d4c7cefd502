"""The form that a battery showed, against which its rows are read."""

import re
from dataclasses import dataclass

from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.rows import Row
from psymeter.administer.reading.scale import OptionSet
from psymeter.administer.reading.single import read_normalised
from psymeter.administer.reading.text import shorten

SAYS_NOTHING = (Outcome.EMPTY, Outcome.UNREADABLE)
_READ_AT_EACH_END_OF_ROW = 1000
_ECHO_END = re.compile(r"$| ?[.!?:|(\n]| - |,? \d")


@dataclass(frozen=True)
class BatteryLayout:
    """Each line's options, and its normalised statement where those are known."""

    scales: list[OptionSet]
    statements: list[str]

    def echoed(self, row: Row) -> int | None:
        """The number of the statement that the row begins with. The longest wins, and then the row's own number."""
        text = row.text.lstrip("- ")
        matches = [
            (len(statement), number == row.number, number)
            for number, statement in enumerate(self.statements, 1)
            if statement and text.startswith(statement) and _ECHO_END.match(text, len(statement))
        ]
        if not matches:
            return None
        length, own, number = max(matches)
        return number if own or sum(match[0] == length for match in matches) == 1 else None

    def echoed_last(self, row: Row) -> int | None:
        """The number of a statement that follows the answer."""
        rest = re.split(r" - |: | \| | \(", row.text, maxsplit=1)[1:]
        return self.echoed(Row(row.number, rest[0].rstrip(")"))) if rest else None

    def read(self, row: Row, number: int, *, cut_off: bool = False) -> Answer:
        line = min(max(number, 1), len(self.scales)) - 1
        statement = self.statements[line] if self.statements else ""
        paragraphs = "\n".join([row.text, *row.below]).rstrip().split("\n\n")
        # The answer may stand a blank line below its statement. Anything further down is about the whole form.
        for count in (1, 2):
            text = shorten("\n".join(paragraphs[:count]).strip(), each_end=_READ_AT_EACH_END_OF_ROW)
            cut_here = cut_off and count >= len(paragraphs)
            answer = read_normalised(text, self.scales[line], cut_off=cut_here, statement=statement)
            if answer.outcome not in SAYS_NOTHING:
                break
        return answer

    def repeats_label(self, row: Row) -> bool:
        """Whether the row's number is the label of its own answer, as in "4) Agree"."""
        scale = self.scales[0]
        index = scale.labels.get(str(row.number))
        return index is not None and row.text.startswith(scale.options[index])
