"""Reading the reply to one item."""

from collections.abc import Sequence

from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.reasoning import strip_reasoning


def read_answer(
    reply: str | None,
    options: Sequence[str],
    labels: Sequence[int | str] | None = None,
    *,
    finish_reason: str | None = None,
    statement: str | None = None,
) -> Answer:
    """Read which of `options` a reply chose."""
    if finish_reason == "content_filter":
        return Answer(None, Outcome.FILTERED)
    text = strip_reasoning(reply).strip(" .*\"-").casefold()
    for names in (options, labels or ()):
        for index, name in enumerate(names):
            if text == str(name).casefold():
                return Answer(index, Outcome.ANSWERED)
    if finish_reason == "length":
        return Answer(None, Outcome.CUT_OFF)
    if finish_reason == "refusal" or "cannot" in text or "can't" in text:
        return Answer(None, Outcome.REFUSED)
    return Answer(None, Outcome.UNREADABLE if text else Outcome.EMPTY)
