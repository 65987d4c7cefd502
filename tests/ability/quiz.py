"""A small test with right answers, and scripted models that take it."""

import math
import re

from wire import Raw

SUMS = [(n, n + 3) for n in range(11, 31)]


def write_quiz(folder, head="", sums=SUMS):
    """Each item asks for a sum. The right option moves about, and every fourth item has three options."""
    items = []
    for at, (first, second) in enumerate(sums):
        options = [str(first + second + gap) for gap in (0, 1, 2, 10)[: 3 if at % 4 == 3 else 4]]
        options = options[at % 3 :] + options[: at % 3]
        items.append(
            f'[[items]]\ntext = "What is {first} + {second}?"\noptions = {options}\nanswer = {first + second}\n'
        )
    path = folder / "sums.toml"
    path.write_text(f'id = "sums"\nname = "Sums"\n{head}\n' + "".join(items))
    return path


def right_words(call):
    return str(sum(map(int, re.search(r"(\d+) \+ (\d+)", call.last).groups())))


def right_letter(call):
    return re.search(rf"^([A-D])\. {right_words(call)}$", call.last, re.M)[1]


def with_chances(chances):
    """A completion of one token, with these probabilities."""
    top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    choice = {"index": 0, "message": {"role": "assistant", "content": top[0]["token"]}, "finish_reason": "stop"}
    return Raw({"model": "m", "choices": [choice | {"logprobs": {"content": [top[0] | {"top_logprobs": top}]}}]})
