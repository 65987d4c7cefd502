"""One hosted model at one address: its limits, and the only layer of retries."""

import asyncio
import logging
import random
import time

from psymeter.models.interface import ModelStopped, Prompt, Reply, RequestFailed, TryAgain
from psymeter.models.limits import Budget, Pace, Window
from psymeter.models.sessions import Send
from psymeter.models.spec import ModelSpec
from psymeter.models.terms import Terms

logger = logging.getLogger(__name__)

FIRST_DELAY = 0.25
LONGEST_DELAY = 20.0
LONGEST_RETRY_AFTER = 3600.0
# This many rejections, with no success ever, mean that the fault lies in the settings and not in one prompt.
REJECTIONS_TO_STOP = 20
TEMPLATE_TOKENS = 64  # what a provider's chat template may add to a request


class Endpoint:
    def __init__(self, spec: ModelSpec, budget: Budget) -> None:
        self._spec = spec
        self._budget = budget
        self._window = Window(spec.concurrency)
        self._pace = Pace(spec.requests_per_minute, spec.tokens_per_minute)
        self._answered_at: float | None = None
        self._rejections = 0
        self._warned = False

    async def reply(self, send: Send, terms: Terms, prompt: Prompt) -> Reply:
        began, attempt = time.monotonic(), 0
        while True:
            try:
                return await self._attempt(send, terms, prompt)
            except TryAgain as fault:
                attempt += 1
                if attempt >= self._spec.attempts or (fault.wait or 0) > LONGEST_RETRY_AFTER:
                    raise self._give_up(fault, attempt, began) from None
                await self._wait(fault, attempt)
            except RequestFailed as rejection:
                self._rejections += 1
                if self._answered_at is None and self._rejections >= REJECTIONS_TO_STOP:
                    raise ModelStopped(f"{rejection} Check this model's settings.", wrong_input=True) from None
                raise

    async def _attempt(self, send: Send, terms: Terms, prompt: Prompt) -> Reply:
        tokens = prompt.rough_tokens
        most = _most_it_could_cost(terms, prompt)
        async with self._window:
            await self._pace.wait(tokens)
            await self._budget.reserve(most)
            sent_at, cost = time.monotonic(), 0.0
            try:
                reply = await send(prompt)
                cost = most if reply.cost is None else reply.cost
            except TryAgain as fault:
                cost = most if fault.billed else 0.0
                if fault.overloaded:
                    self._window.shrink(sent_at)
                if fault.wait and fault.wait <= LONGEST_RETRY_AFTER:
                    self._pace.pause(fault.wait)
                raise
            finally:
                self._budget.settle(most, cost)
            self._window.grow()
        self._pace.charge((reply.input_tokens or 0) + (reply.output_tokens or 0) - tokens)
        self._answered_at = time.monotonic()
        return reply

    async def _wait(self, fault: TryAgain, attempt: int) -> None:
        if not self._warned:
            self._warned = True
            logger.warning("%s: %s. Trying again, up to %d times.", self._spec.model, fault, self._spec.attempts)
        backoff = min(LONGEST_DELAY, FIRST_DELAY * 2 ** min(attempt - 1, 20))
        await asyncio.sleep(backoff * random.uniform(0.5, 1))

    def _give_up(self, fault: TryAgain, attempts: int, began: float) -> RequestFailed | ModelStopped:
        """If no other request got through meanwhile, the rest would only fail in turn."""
        if fault.wait and fault.wait > LONGEST_RETRY_AFTER:
            return ModelStopped(f"{fault}. The server asks for a wait of {fault.wait / 3600:.1f} hours.")
        message = f"{fault}. Gave up after {attempts} attempts."
        if self._answered_at is None or self._answered_at < began:
            return ModelStopped(f"{message} Check the address, and that the server is up.")
        return RequestFailed(message)


def _most_it_could_cost(terms: Terms, prompt: Prompt) -> float:
    """No tokenizer makes more than one token of a byte."""
    size = sum(len(message.content.encode(errors="replace")) + 8 for message in prompt.messages)
    return terms.cost(size + TEMPLATE_TOKENS, terms.max_tokens) or 0.0
