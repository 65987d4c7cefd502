"""The first case as a trial of the judges, so that one who cannot answer is found before the rest are paid for."""

import asyncio
from collections.abc import Awaitable, Callable

from psymeter.models.interface import ModelStopped


class Trial:
    """Lets one case run alone, and then all the others side by side."""

    def __init__(self, *, is_needed: bool) -> None:
        self._is_over = not is_needed
        self._alone = asyncio.Lock()
        self._stopped: ModelStopped | None = None

    async def run(self, case: Callable[[], Awaitable[None]]) -> None:
        async with self._alone:
            if self._stopped:
                raise self._stopped
            if not self._is_over:
                self._is_over = True  # whatever comes of it: a fault that may pass holds up no other case
                try:
                    return await case()
                except ModelStopped as stopped:
                    self._stopped = stopped
                    raise
        return await case()
