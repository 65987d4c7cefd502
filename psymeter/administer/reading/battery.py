"""Reading one reply to a whole form."""

import re
from collections.abc import Sequence

from psymeter.administer.reading.outcome import Answer
from psymeter.administer.reading.reasoning import strip_reasoning
from psymeter.administer.reading.single import read_answer


def read_battery(
    reply: str | None,
    options_by_line: Sequence[Sequence[str]],
    labels: Sequence[int | str] | None = None,
    *,
    statements: Sequence[str] | None = None,
    finish_reason: str | None = None,
) -> list[Answer]:
    """Read an answer for each line of a form that was shown numbered from 1."""
    lines = dict(re.findall(r"(?m)^(\d+)[.):] *(.*)", strip_reasoning(reply)))
    return [
        read_answer(lines.get(str(number)), options, labels, finish_reason=finish_reason)
        for number, options in enumerate(options_by_line, 1)
    ]
