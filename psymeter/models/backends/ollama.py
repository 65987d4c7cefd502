"""Ollama gives a model a context of 4,096 tokens unless told otherwise, and drops the rest of a prompt in silence."""

from typing import Any

from psymeter.models.interface import ModelStopped, Prompt
from psymeter.models.spec import ModelSpec

SMALLEST_CONTEXT = 8192
TOKEN_MARGIN = 1.5  # for a tokenizer that makes more tokens than our estimate

# Ollama loads a model again whenever its context changes, so every role shares one size, and it only grows.
_contexts: dict[tuple[str, str | None], int] = {}


def serves(spec: ModelSpec) -> bool:
    return spec.model.startswith(("ollama/", "ollama_chat/"))


def context_settings(spec: ModelSpec, prompt: Prompt, max_tokens: int) -> dict[str, Any]:
    """A context that holds the prompt and its reply. Newer versions also refuse a prompt that the model cannot hold."""
    size = spec.params.get("num_ctx")
    if size is None:
        place = spec.model, spec.api_base
        size = _contexts.get(place, SMALLEST_CONTEXT)
        while size < prompt.rough_tokens * TOKEN_MARGIN + max_tokens:
            size *= 2
        _contexts[place] = size
    elif isinstance(size, int) and size < prompt.rough_tokens:
        raise ModelStopped(
            f"A prompt of about {prompt.rough_tokens:,} tokens does not fit its context of {size:,}, and Ollama would "
            "drop the rest. Raise num_ctx in its params, or remove it to have a context that fits.",
            wrong_input=True,
        )
    return {"num_ctx": size, "extra_body": {"truncate": False, "shift": False} | spec.params.get("extra_body", {})}
