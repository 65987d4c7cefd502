"""The in-process back end: transformers and torch, imported on first use."""

import threading
from collections.abc import Sequence
from importlib.util import find_spec

from psymeter.models.interface import ModelStopped, Prompt, Reply, RequestFailed
from psymeter.models.spec import ModelSpec

PARAMS: dict[str, type | tuple[type, ...]] = {
    "max_tokens": int,
    "top_p": (int, float),
    "repetition_penalty": float,
    "seed": int,
    "dtype": str,
    "revision": str,
}


def answer_batch(
    spec: ModelSpec, prompts: Sequence[Prompt], stop: threading.Event | None = None
) -> list[Reply | RequestFailed]:
    """A reply or a failure for each prompt, in order; nothing if `stop` was set meanwhile."""
    _check(spec)
    import torch

    from psymeter.models.in_process import generation, loading, weighing

    stop = stop or threading.Event()
    try:
        model = loading.load_model(spec.target, spec.params.get("dtype"), spec.params.get("revision"))
        refusals = [model.refuses(prompt.messages) for prompt in prompts]
        taken = [prompt for prompt, refusal in zip(prompts, refusals, strict=True) if not refusal]
        weighed = iter(weighing.weigh(model, [prompt for prompt in taken if prompt.options], stop))
        written = iter(generation.generate(model, spec, [prompt for prompt in taken if not prompt.options], stop))
    except (torch.OutOfMemoryError, MemoryError) as error:
        raise ModelStopped("It ran out of memory. Use a larger machine, or serve it with vLLM.") from error
    if stop.is_set():
        return []
    return [no or next(weighed if prompt.options else written) for prompt, no in zip(prompts, refusals, strict=True)]


def _check(spec: ModelSpec) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ModelStopped(
            "In-process models need the extra `local`. In the psymeter checkout, run: pip install '.[local]'",
            wrong_input=True,
        )
    for name, value in spec.params.items():
        if name not in PARAMS:
            message = f"An in-process model has no setting '{name}'. Remove it; params may hold {', '.join(PARAMS)}."
            raise ModelStopped(message, wrong_input=True)
        if not isinstance(value, PARAMS[name]) or (isinstance(value, int | float) and name != "seed" and value <= 0):
            raise ModelStopped(f"{value!r} is not a valid {name}. Correct it in params.", wrong_input=True)
