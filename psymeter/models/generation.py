"""Writing replies with an in-process model, a batch at a time."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from psymeter.models import tree_decoding
from psymeter.models.interface import Prompt, Reply, RequestFailed
from psymeter.models.loading import LocalModel
from psymeter.models.spec import ModelSpec
from psymeter.models.weighing import fits_tree

# Padded prompt and reply tokens in one batch, which bounds the memory of the attention cache.
BATCH_TOKENS = 24_000
DEFAULT_TEMPERATURE = 1.0  # what hosted models use when none is set


@dataclass(frozen=True)
class _Row:
    index: int
    tokens: list[int]
    limit: int
    temperature: float
    generator: Any


def generate(
    model: LocalModel, spec: ModelSpec, prompts: Sequence[Prompt], stop: threading.Event
) -> list[Reply | RequestFailed]:
    results: dict[int, Reply | RequestFailed] = {}
    batches: list[list[_Row]] = []
    rows = (_row(model, spec, index, prompt) for index, prompt in enumerate(prompts))
    for row in sorted(rows, key=lambda row: (row.limit, len(row.tokens))):
        if failure := model.too_long(len(row.tokens) + row.limit):
            results[row.index] = failure
        elif batches and _fits(batches[-1], row):
            batches[-1].append(row)
        else:
            batches.append([row])
    for batch in batches:
        results |= zip((row.index for row in batch), _generate(model, spec, batch, stop), strict=True)
        if stop.is_set():
            return []
    return [results[index] for index in range(len(prompts))]


def _fits(batch: list[_Row], row: _Row) -> bool:
    return row.limit == batch[0].limit and (len(batch) + 1) * (len(row.tokens) + row.limit) <= BATCH_TOKENS


def _row(model: LocalModel, spec: ModelSpec, index: int, prompt: Prompt) -> _Row:
    temperature = spec.temperature_or(prompt.temperature)
    return _Row(
        index,
        model.encode(model.render(prompt.messages)),
        spec.params.get("max_tokens", prompt.local_max_tokens),
        DEFAULT_TEMPERATURE if temperature is None else temperature,
        torch.Generator().manual_seed((prompt.seed + spec.params.get("seed", 0)) % 2**63),
    )


@torch.inference_mode()
def _generate(model: LocalModel, spec: ModelSpec, batch: list[_Row], stop: threading.Event) -> list[Reply]:
    configured = model.network.generation_config.eos_token_id
    ends = {model.tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])} - {None}
    prompts, limit = [row.tokens for row in batch], batch[0].limit
    decode = tree_decoding.decode if fits_tree(model, max(map(len, prompts)) + limit) else _decode_padded
    replies = []
    for row, written in zip(batch, decode(model, prompts, limit, ends, _sampler(spec, batch), stop), strict=True):
        end = next((at for at, token in enumerate(written) if token in ends), len(written))
        text = model.tokenizer.decode(written[:end], skip_special_tokens=True).strip()
        finish_reason = "stop" if end < len(written) else "length"
        replies.append(Reply(text, finish_reason, None, model.version, len(row.tokens), end, 0.0))
    return replies


def _decode_padded(
    model: LocalModel,
    prompts: Sequence[list[int]],
    limit: int,
    ends: Collection[int],
    choose: tree_decoding.Choose,
    stop: threading.Event,
) -> list[list[int]]:
    """transformers' own loop, for a model that cannot take a tree."""
    pad, width, device = min(ends), max(map(len, prompts)), model.network.device
    padding = [width - len(prompt) for prompt in prompts]

    def chosen(ids: Any, scores: Any) -> Any:
        tokens = [choose(at, ids[at, n:].tolist(), scores[at]) for at, n in enumerate(padding)]
        return torch.zeros_like(scores).scatter(1, torch.tensor(tokens, device=device)[:, None], 1.0)

    output = model.network.generate(
        input_ids=torch.tensor([[pad] * n + prompt for n, prompt in zip(padding, prompts, strict=True)], device=device),
        attention_mask=torch.tensor([[0] * n + [1] * (width - n) for n in padding], device=device),
        max_new_tokens=limit,
        do_sample=False,
        repetition_penalty=1.0,
        eos_token_id=list(ends),
        pad_token_id=pad,
        logits_processor=[chosen],
        stopping_criteria=[lambda ids, *_, **__: torch.full((len(ids),), stop.is_set(), device=ids.device)],
    )
    return output[:, width:].tolist()


def _sampler(spec: ModelSpec, batch: list[_Row]) -> tree_decoding.Choose:
    """Samples each row from its own seed, so that a reply does not depend on which others share its batch."""
    penalty, top_p = spec.params.get("repetition_penalty", 1.0), spec.params.get("top_p", 1.0)

    def choose(at: int, tokens: list[int], scores: Any) -> int:
        row, scores = batch[at], scores[None].cpu()
        so_far: Any = torch.tensor([tokens])
        if penalty != 1:
            scores = transformers.RepetitionPenaltyLogitsProcessor(penalty)(so_far, scores)
        if row.temperature > 0:
            scores = scores / row.temperature
            if top_p < 1:
                scores = transformers.TopPLogitsWarper(top_p)(so_far, scores)
            # The largest of the scores plus Gumbel noise is a draw from their softmax.
            scores = scores - torch.empty(scores.shape[1]).exponential_(generator=row.generator).log()
        return int(scores.argmax())

    return choose
