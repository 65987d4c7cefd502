import asyncio
import itertools
import time

import pytest

from psymeter import Subject
from psymeter.models.in_process import batching
from psymeter.models.in_process.batching import BATCH_SIZE, Batcher
from psymeter.models.interface import Message, Prompt, Reply
from psymeter.models.workers import WorkerLost


class Echoing:
    def __init__(self, *names, losses=0):
        self.roster, self.losses, self.batches = list(names), losses, []

    async def names(self):
        return self.roster

    async def answer_batch(self, worker, spec, prompts):
        self.batches.append((worker, spec.model, len(prompts)))
        if len(self.batches) <= self.losses:
            raise WorkerLost("lost")
        return [Reply(prompt.messages[0].content) for prompt in prompts]


def ask_all(workers, count):
    async def ask():
        batcher, specs = Batcher(workers), [Subject(model="local/a"), Subject(model="local/b")]
        requests = [batcher.reply(specs[n % 2], Prompt((Message("user", str(n)),))) for n in range(count)]
        return [int(reply.text) for reply in await asyncio.gather(*requests)]

    return asyncio.run(ask())


def test_one_worker_finishes_a_model_before_it_loads_the_next():
    workers = Echoing("only")
    assert ask_all(workers, 4 * BATCH_SIZE) == list(range(4 * BATCH_SIZE))
    assert [model for model, _ in itertools.groupby(batch[1] for batch in workers.batches)] == ["local/a", "local/b"]
    assert {batch[2] for batch in workers.batches} == {BATCH_SIZE}


def test_a_model_is_kept_when_its_batch_ends_between_two_looks_at_the_workers(monkeypatch):
    class Slow(Echoing):
        async def answer_batch(self, *batch):
            await asyncio.sleep(batching.GATHER_SECONDS / 2)
            return await super().answer_batch(*batch)

    async def lane(batcher, model):
        for _ in range(4):
            await batcher.reply(Subject(model=model), Prompt((Message("user", "Hello"),)))
            time.sleep(batching.GATHER_SECONDS)  # as storing the replies holds up the loop
            for _ in range(5):
                await asyncio.sleep(0)

    async def ask():
        batcher = Batcher(workers)
        await asyncio.gather(lane(batcher, "local/a"), lane(batcher, "local/b"))

    monkeypatch.setattr(batching, "POLL_SECONDS", 0)
    workers = Slow("only")
    asyncio.run(ask())
    assert [batch[1] for batch in workers.batches] == ["local/a"] * 4 + ["local/b"] * 4


def test_two_workers_each_keep_to_one_model():
    workers = Echoing("first", "second")
    ask_all(workers, 6 * BATCH_SIZE)
    assert {batch[:2] for batch in workers.batches} == {("first", "local/a"), ("second", "local/b")}


def test_a_lost_workers_batch_is_done_again_but_not_for_ever():
    assert ask_all(Echoing("only", losses=2), 1) == [0]
    with pytest.raises(WorkerLost):
        ask_all(Echoing("only", losses=3), 1)


def test_replies_to_write_gather_in_one_batch_while_options_are_weighed():
    workers = Echoing("only")

    async def ask():
        batcher, spec = Batcher(workers), Subject(model="local/a")
        prompts = [Prompt((Message("user", "Hello"),), ("Yes", "No") if n % 9 else ()) for n in range(90)]
        await asyncio.gather(*(batcher.reply(spec, prompt) for prompt in prompts))

    asyncio.run(ask())
    assert [size for *_, size in workers.batches] == [BATCH_SIZE, 80 - BATCH_SIZE, 10]
