"""Sessions, for a product that keeps its own memory and so must never hear a turn twice."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace

from psymeter.core.errors import PsymeterError
from psymeter.models.interface import Prompt, Reply, TryAgain

Send = Callable[[Prompt], Awaitable[Reply]]


class SessionLost(PsymeterError):
    """The product may or may not have heard a turn, so its dialogue has to start again in a new session."""


class Session:
    """One dialogue, or one fresh context."""

    def __init__(self) -> None:
        self.id = _new_id()
        self.turns = 0  # that were answered

    def guard(self, send: Send) -> Send:
        """For the attempts at one turn. A first turn is tried again in a new session; a later one cannot be."""
        fault: str | None = None

        async def attempt(prompt: Prompt) -> Reply:
            nonlocal fault
            if fault is not None:
                if self.turns:
                    raise SessionLost(fault)
                self.id = _new_id()
            fault = "No reply came in time"  # a time-out cancels this attempt, and tells it nothing
            try:
                return await send(replace(prompt, session=self.id))
            except TryAgain as error:
                fault = str(error)
                raise

        return attempt


def _new_id() -> str:
    # Never derived from the request: a product would join two studies, or two tries, into one conversation.
    return secrets.token_hex(16)
