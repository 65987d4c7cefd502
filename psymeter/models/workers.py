"""Where requests are carried out: in this process, or (in `cluster`) on other machines."""

import asyncio
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from psymeter.models.backends.hosted import HostedModel, close_connections
from psymeter.models.in_process.answering import answer_batch
from psymeter.models.interface import Prompt, Reply, RequestFailed, TryAgain
from psymeter.models.spec import ModelSpec


class WorkerLost(TryAgain):
    pass


class Workers(Protocol):
    async def names(self) -> list[str]: ...

    async def send(self, spec: ModelSpec, prompt: Prompt) -> Reply:
        """One attempt at a hosted model."""
        ...

    async def answer_batch(
        self, worker: str, spec: ModelSpec, prompts: Sequence[Prompt]
    ) -> list[Reply | RequestFailed]:
        """One batch for an in-process model."""
        ...

    async def close(self) -> None: ...


class ThisProcess:
    def __init__(self) -> None:
        self._hosted: dict[str, HostedModel] = {}
        # torch runs in a thread of its own, so that hosted models go on meanwhile.
        self._thread = ThreadPoolExecutor(1)
        self._stop = threading.Event()

    async def names(self) -> list[str]:
        return ["this process"]

    async def send(self, spec: ModelSpec, prompt: Prompt) -> Reply:
        if spec.connection_id not in self._hosted:
            self._hosted[spec.connection_id] = HostedModel(spec)
        return await self._hosted[spec.connection_id].send(prompt)

    async def answer_batch(
        self, worker: str, spec: ModelSpec, prompts: Sequence[Prompt]
    ) -> list[Reply | RequestFailed]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, answer_batch, spec, prompts, self._stop)

    async def close(self) -> None:
        self._stop.set()
        self._thread.shutdown()
        if loading := sys.modules.get("psymeter.models.in_process.loading"):
            loading.unload_model()
        if self._hosted:
            await close_connections()
