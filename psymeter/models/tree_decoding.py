"""Writing a batch of replies as the branches of one token tree.

A padded batch computes its padding, each row's copy of a shared prompt, and every finished row until the longest ends.
A tree computes each token once, and drops a branch when it ends.
"""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
import transformers

from psymeter.models.loading import LocalModel
from psymeter.models.token_tree import TokenTree
from psymeter.models.weighing import TREE_TOKENS, attention_mask

# Given a prompt's index, its tokens so far and the scores of the next, returns that token.
Choose = Callable[[int, list[int], Any], int]


def decode(
    model: LocalModel,
    prompts: Sequence[list[int]],
    limit: int,
    ends: Collection[int],
    choose: Choose,
    stop: threading.Event,
) -> list[list[int]]:
    """The tokens written after each prompt, up to one of `ends` or `limit` of them."""
    cache = transformers.DynamicCache()
    sees = _read(model, cache, [prompt[:-1] for prompt in prompts], stop)
    sequences = [list(prompt) for prompt in prompts]
    live = list(range(len(prompts)))
    for _ in range(limit):
        if stop.is_set():
            break
        sees = torch.cat([sees, torch.eye(len(live), dtype=torch.bool)], dim=1)
        last, depths = [sequences[i][-1] for i in live], [len(sequences[i]) - 1 for i in live]
        for i, scores in zip(live, _forward(model, cache, last, depths, sees, len(live)), strict=True):
            sequences[i].append(choose(i, sequences[i], scores.float()))
        going = [sequences[i][-1] not in ends for i in live]
        if not any(going):
            break
        if not all(going):
            live = [i for i, goes in zip(live, going, strict=True) if goes]
            sees = _forget_unseen(cache, sees[torch.tensor(going)])
    return [sequence[len(prompt) :] for sequence, prompt in zip(sequences, prompts, strict=True)]


def _read(model: LocalModel, cache: Any, prompts: Sequence[list[int]], stop: threading.Event) -> Any:
    """Fills the cache, and returns for each prompt (row) the cached tokens that are its own."""
    tree = TokenTree()
    paths = [tree.add(prompt) for prompt in prompts]
    sees = torch.zeros(len(prompts), len(tree), dtype=torch.bool)
    for row, path in enumerate(paths):
        sees[row, path] = True
    owners = sees.byte().argmax(0)
    for start in range(0, len(tree), TREE_TOKENS):
        if stop.is_set():
            break
        end = min(start + TREE_TOKENS, len(tree))
        # A token's ancestors are the earlier tokens of any prompt that holds it.
        visible = sees[owners[start:end], :end].tril(start)
        _forward(model, cache, tree.tokens[start:end], tree.depths[start:end], visible, 1)
    return sees


def _forward(model: LocalModel, cache: Any, tokens: list[int], depths: list[int], visible: Any, keep: int) -> Any:
    device = model.network.device
    return model.network(
        input_ids=torch.tensor([tokens], device=device),
        position_ids=torch.tensor([depths], device=device),
        attention_mask=attention_mask(model, visible),
        cache=cache,
        use_cache=True,
        logits_to_keep=keep,
    ).logits[0]


def _forget_unseen(cache: Any, sees: Any) -> Any:
    kept = sees.any(0).nonzero()[:, 0]
    for layer in cache.layers:
        layer.keys, layer.values = (part.index_select(2, kept.to(part.device)) for part in (layer.keys, layer.values))
    return sees[:, kept]
