"""Weighing whole options with shared prefixes, against one plain forward pass for each item.

    python benchmarks/local_speed.py [MODEL[:DTYPE] ...]

The timed baseline reads only the first token after the prompt, in the same precision. The answers are checked against
a plain pass for each whole option, on every fourth item.
"""

import sys
import time

import numpy as np
import torch

from psymeter.administer.phrasing import phrasing_for
from psymeter.instruments.bank import load_instrument
from psymeter.models.in_process.answering import answer_batch
from psymeter.models.in_process.loading import load_model
from psymeter.models.interface import Message, Prompt
from psymeter.models.spec import Subject

MODELS = [
    f"HuggingFaceTB/SmolLM2-{size}-Instruct:{dtype}"
    for size, dtype in (("135M", "float32"), ("1.7B", "float32"), ("1.7B", "bfloat16"))
]


@torch.inference_mode()
def plain_pass(model, tokens, keep):
    inputs = torch.tensor([tokens], device=model.network.device)
    return model.network(inputs, logits_to_keep=keep, use_cache=False).logits[0].float().log_softmax(-1).cpu()


def plain_weight(model, context, option):
    tokens = model.encode(option)
    return float(plain_pass(model, context + tokens[:-1], len(tokens))[range(len(tokens)), tokens].sum().exp())


def measure(wanted, prompts):
    name, _, dtype = wanted.partition(":")
    subject = Subject(model=f"local/{name}", params={"dtype": dtype} if dtype else {})
    answer_batch(subject, prompts[:2])
    model = load_model(name, dtype or None)
    contexts = [model.encode(model.render(prompt.messages)) for prompt in prompts]
    began = time.perf_counter()
    for context in contexts:
        plain_pass(model, context, 1)
    between = time.perf_counter()
    replies = answer_batch(subject, prompts)
    plain, shared = (between - began) / len(prompts), (time.perf_counter() - between) / len(prompts)
    ours = np.array([reply.weights for reply in replies[::4]])
    theirs = np.array([[plain_weight(model, c, option) for option in prompts[0].options] for c in contexts[::4]])
    print(
        f"{name} ({model.version}): plain {plain:.3f} s an item, shared {shared:.3f} s, {plain / shared:.1f} times "
        f"faster; {(ours.argmax(1) == theirs.argmax(1)).sum()} of {len(ours)} answers the same, "
        f"probabilities within {abs(ours - theirs).max():.1e}"
    )


if __name__ == "__main__":
    eq = load_instrument("eq60", form="open")
    phrasing = phrasing_for(eq)
    questions = [phrasing.item(phrasing.instructions[0], eq.options, item.text) for item in eq.items if item.scales]
    for name in sys.argv[1:] or MODELS:
        measure(name, [Prompt((Message("user", question),), eq.options) for question in questions])
