"""Every model of a study behind one call."""

from psymeter.models.endpoint import Endpoint
from psymeter.models.in_process.batching import Batcher
from psymeter.models.interface import ModelStopped, Prompt, Reply
from psymeter.models.limits import Budget
from psymeter.models.sessions import Session
from psymeter.models.spec import ModelSpec
from psymeter.models.terms import Terms
from psymeter.models.workers import Workers


class ModelPool:
    def __init__(self, workers: Workers, budget: Budget) -> None:
        self._workers = workers
        self._budget = budget
        self._batcher = Batcher(workers)
        self._endpoints: dict[tuple[str, str | None, str | None], Endpoint] = {}
        self._terms: dict[str, Terms] = {}
        self._stopped: dict[str, ModelStopped] = {}

    async def reply(self, spec: ModelSpec, prompt: Prompt, session: Session | None = None) -> Reply:
        """Without a session, the request is a fresh context of its own."""
        connection = spec.connection_id
        self._check_running(connection)
        try:
            if spec.backend.in_process:
                return await self._batcher.reply(spec, prompt)
            return await self._reply_singly(spec, prompt, session)
        except ModelStopped as stop:
            self._stopped.setdefault(connection, ModelStopped(f"{spec.model}: {stop}", stop.wrong_input))
            raise self._stopped[connection].with_traceback(None) from None

    async def _reply_singly(self, spec: ModelSpec, prompt: Prompt, session: Session | None) -> Reply:
        connection = spec.connection_id
        if connection not in self._terms:
            self._terms[connection] = spec.backend.terms(spec)

        async def send(prompt: Prompt) -> Reply:
            self._check_running(connection)  # it may have stopped while this request waited its turn
            return await self._workers.send(spec, prompt)

        attempt = (session or Session()).guard(send) if spec.keeps_memory else send
        return await self._endpoint(spec).reply(attempt, self._terms[connection], prompt)

    def _endpoint(self, spec: ModelSpec) -> Endpoint:
        # Personas of one model share its rate limits. Other models at the same address have their own.
        place = spec.model, spec.api_base, spec.api_key_env
        if place not in self._endpoints:
            self._endpoints[place] = Endpoint(spec, self._budget)
        return self._endpoints[place]

    def _check_running(self, connection: str) -> None:
        if connection in self._stopped:
            raise self._stopped[connection].with_traceback(None)
