"""Writing a batch of replies in a token tree, against transformers' own padded batch.

    python benchmarks/writing_speed.py [MODEL]

The prompts are the last lines of the built-in English HeartBench cases, with and without a system prompt.
"""

import sys
import time

from psymeter.dialogue.case_sets import BUILTIN_FOLDER, read_cases
from psymeter.dialogue.conversation import LOCAL_REPLY_TOKENS
from psymeter.dialogue.heartbench import HeartBench
from psymeter.models.interface import Message, Prompt
from psymeter.models.loading import load_model
from psymeter.models.local import answer_batch
from psymeter.models.spec import Subject

SYSTEMS = ((), (Message("system", "You are a warm, caring friend."),))

if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-360M-Instruct"
    cases = [case for case in read_cases(HeartBench(), BUILTIN_FOLDER / "heartbench.jsonl") if case.language == "en"]
    chats = [(*system, Message("user", case.first_line)) for system in SYSTEMS for case in cases[:12]]
    prompts = [Prompt(chat, local_max_tokens=LOCAL_REPLY_TOKENS) for chat in chats]
    subject, model = Subject(model=f"local/{name}", params={"dtype": "float32"}), load_model(name, "float32")
    answer_batch(subject, [Prompt(chats[0], local_max_tokens=2)])
    seconds, replies = [], []
    for model.takes_trees in (False, True):
        began = time.perf_counter()
        replies.append(answer_batch(subject, prompts))
        seconds.append(time.perf_counter() - began)
    same = sum(padded == tree for padded, tree in zip(*replies, strict=True))
    print(
        f"{name}: padded {seconds[0]:.1f} s, tree {seconds[1]:.1f} s, {seconds[0] / seconds[1]:.1f} times faster; "
        f"{same} of {len(prompts)} replies the same"
    )
