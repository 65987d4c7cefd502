"""Limits on requests: how many at once, how many a minute, and how much money."""

import asyncio
import math
import time
from collections import deque

from psymeter.core.errors import PsymeterError

MINUTE = 60.0
BACK_OFF = 0.7


class Window:
    """How many requests may be in flight. It shrinks when the server is overloaded, and grows back slowly."""

    def __init__(self, ceiling: int) -> None:
        self.size = float(ceiling)
        self._ceiling = ceiling
        self._in_flight = 0
        self._shrunk_at = -math.inf
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> None:
        while self._in_flight >= int(self.size):
            self._waiting.append(asyncio.get_running_loop().create_future())
            await self._waiting[-1]
        self._in_flight += 1

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        for _free in range(min(len(self._waiting), int(self.size) - self._in_flight)):
            waiter = self._waiting.popleft()
            if not waiter.done():
                waiter.set_result(None)

    def grow(self) -> None:
        self.size = min(self._ceiling, self.size + 1 / self.size)

    def shrink(self, sent_at: float) -> None:
        """Requests that were in flight together report one overload, so only the first of them counts."""
        if sent_at > self._shrunk_at:
            self.size = max(1.0, self.size * BACK_OFF)
            self._shrunk_at = time.monotonic()


class Pace:
    """Spaces requests evenly under caps on requests and tokens a minute, and holds all of them during a pause."""

    def __init__(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._request_gap = MINUTE / requests_per_minute if requests_per_minute else 0.0
        self._token_gap = MINUTE / tokens_per_minute if tokens_per_minute else 0.0
        self._next_request = self._next_tokens = self._resume = 0.0
        self._queue = asyncio.Lock()

    async def wait(self, tokens: int) -> None:
        async with self._queue:
            while (delay := max(self._next_request, self._next_tokens, self._resume) - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            now = time.monotonic()
            self._next_request, self._next_tokens = now + self._request_gap, now + tokens * self._token_gap

    def charge(self, tokens: int) -> None:
        """Count the tokens that a request used beyond those that it waited for."""
        self._next_tokens += max(0, tokens) * self._token_gap

    def pause(self, seconds: float) -> None:
        self._resume = max(self._resume, time.monotonic() + seconds)


class BudgetSpent(PsymeterError):
    pass


class Budget:
    """A cap on a study's cost. Each request first sets aside the most that it could cost."""

    def __init__(self, cap: float | None, spent: float = 0.0) -> None:
        self.cap = cap
        self.spent = spent
        self._set_aside: list[float] = []
        self._settled = asyncio.Event()

    async def reserve(self, most: float) -> None:
        if self.cap is None or not most:
            return
        while self.spent + sum(self._set_aside) + most > self.cap:
            if not self._set_aside:
                raise BudgetSpent(
                    f"The study has spent ${self.spent:.4f} of its cap of ${self.cap:g}, and the next request could "
                    f"cost up to ${most:.4f}. Raise --max-cost to go on."
                )
            self._settled.clear()
            await self._settled.wait()
        self._set_aside.append(most)

    def settle(self, most: float, cost: float) -> None:
        self.spent += cost
        if self.cap is not None and most:
            self._set_aside.remove(most)
            self._settled.set()
