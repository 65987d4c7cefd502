"""Every model of a study behind one call."""

from collections.abc import Awaitable, Callable
from functools import partial

from psymeter.models.backends.hosted import terms
from psymeter.models.endpoint import Endpoint
from psymeter.models.in_process.batching import Batcher
from psymeter.models.interface import ModelStopped, Prompt, Reply
from psymeter.models.limits import Budget
from psymeter.models.spec import ModelSpec
from psymeter.models.workers import Workers


class ModelPool:
    def __init__(self, workers: Workers, budget: Budget) -> None:
        self._workers = workers
        self._budget = budget
        self._batcher = Batcher(workers)
        self._endpoints: dict[tuple[str, str | None, str | None], Endpoint] = {}
        self._repliers: dict[str, Callable[[Prompt], Awaitable[Reply]]] = {}
        self._stopped: dict[str, ModelStopped] = {}

    async def reply(self, spec: ModelSpec, prompt: Prompt) -> Reply:
        connection = spec.connection_id
        self._check_running(connection)
        if connection not in self._repliers:
            self._repliers[connection] = partial(self._batcher.reply, spec) if spec.is_local else self._hosted(spec)
        try:
            return await self._repliers[connection](prompt)
        except ModelStopped as stop:
            self._stopped.setdefault(connection, ModelStopped(f"{spec.model}: {stop}", stop.wrong_input))
            raise self._stopped[connection].with_traceback(None) from None

    def _hosted(self, spec: ModelSpec) -> Callable[[Prompt], Awaitable[Reply]]:
        # Personas of one model share its rate limits. Other models at the same address have their own.
        endpoint = self._endpoints.setdefault(
            (spec.model, spec.api_base, spec.api_key_env), Endpoint(spec, self._budget)
        )
        connection = spec.connection_id

        async def send(prompt: Prompt) -> Reply:
            self._check_running(connection)  # it may have stopped while this request waited its turn
            return await self._workers.send(spec, prompt)

        return partial(endpoint.reply, send, terms(spec))

    def _check_running(self, connection: str) -> None:
        if connection in self._stopped:
            raise self._stopped[connection].with_traceback(None)
