"""Which of a case's stored replies failed, and which others depended on them."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from psymeter.dialogue.tape import ATTEMPTS, Call, Heard, Tape
from psymeter.models.completions import came_short
from psymeter.models.interface import Reply
from psymeter.store.records import SUBJECT_ROLE, RequestKey

T = TypeVar("T")

Play = Callable[[Tape], object]


def failed_keys(
    unit: tuple[str, str, str], replies: Mapping[RequestKey, Reply], converse: Play, play: Play
) -> list[RequestKey]:
    """`replies` are the case's own. `converse` goes through its conversation, and `play` through its verdicts too."""
    talk = Audit(unit, replies)
    converse(talk)
    if talk.failed:  # later turns, and every judge's verdicts, followed from the first failure
        sound = set(talk.heard[: talk.heard.index(talk.failed[0])])
        return [key for key in replies if key not in sound]
    whole = Audit(unit, replies)
    play(whole)
    return whole.failed


class Audit(Tape):
    """A tape that notes which stored replies were heard, and which of those failed."""

    def __init__(self, unit: tuple[str, str, str], replies: Mapping[RequestKey, Reply]) -> None:
        super().__init__(*unit, replies)
        self.heard: list[RequestKey] = []
        self.failed: list[RequestKey] = []

    def consult(self, call: Call[T]) -> Heard[T]:
        heard = super().consult(call)
        attempts = (RequestKey(*self._unit, call.step, call.role, attempt) for attempt in range(ATTEMPTS))
        keys = [key for key in attempts if key in self._stored]
        self.heard += keys
        if call.role == SUBJECT_ROLE:
            has_failed = any(came_short(self._stored[key]) for key in keys)
        else:
            has_failed = heard.value is None and not heard.pending
        if has_failed:
            self.failed += keys
        return heard
