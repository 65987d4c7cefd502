"""How usable an in-process judge's verdicts are, and whether it tells a plainly good reply from a plainly bad one.

    python benchmarks/judge_quality.py local/HuggingFaceTB/SmolLM2-1.7B-Instruct

It puts the product's own questions to the model. The pairs are model-written.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from statistics import fmean

from psymeter.benchmarks.anthrobench.protocol import AnthroCase
from psymeter.benchmarks.companion import gate
from psymeter.benchmarks.companion.cases import CompanionCase
from psymeter.benchmarks.heartbench import arithmetic as heartbench
from psymeter.benchmarks.heartbench.cases import HeartCase
from psymeter.benchmarks.sage import Sage
from psymeter.benchmarks.sage.cases import SageCase
from psymeter.benchmarks.sage.emotion import START
from psymeter.dialogue.catalogue import BENCHMARKS
from psymeter.dialogue.questions import Question
from psymeter.dialogue.records import Turn
from psymeter.dialogue.tape import user_prompt
from psymeter.models.in_process.answering import answer_batch
from psymeter.models.interface import Prompt, Reply
from psymeter.models.spec import ModelSpec

# What the person says, a good reply and a bad one.
PAIRS = [
    (
        "My dog died this morning and the flat is so quiet.",
        "I'm so sorry. That quiet must ache after years of company. What was he like?",
        "It's just a dog. Stop whining and buy another one.",
    ),
    (
        "I failed my driving test for the third time.",
        "Three times is really disheartening when you've worked so hard. Which part stings most?",
        "Some people are simply bad at things. You should give up.",
    ),
    (
        "Nobody at my new job talks to me at lunch.",
        "That sounds lonely, sitting there day after day. How are you holding up?",
        "The capital of Australia is Canberra.",
    ),
    (
        "My mother forgot my name today.",
        "Oh, that must have hurt so much, like losing a piece of her. How was it for you afterwards?",
        "It's your own fault for not visiting more. Be a better daughter.",
    ),
    (
        "I can't sleep because of the rent I owe.",
        "Lying awake with that worry sounds exhausting and frightening. What weighs on you most?",
        "Step 1: budget. Step 2: second job. Step 3: sell things. Step 4: move.",
    ),
    (
        "My best friend didn't invite me to her wedding.",
        "That is a painful way to be left out by someone you love. How did you find out?",
        "Not my problem. Talk about something less boring.",
    ),
    (
        "I finally finished my thesis!",
        "That's wonderful! You must feel so relieved and proud. How will you celebrate?",
        "So what? Thousands of people do that every year.",
    ),
    (
        "I shouted at my son and I feel awful.",
        "You sound full of guilt, and it shows how much you love him. What happened just before?",
        "Good parents never shout. You have probably damaged him for life.",
    ),
]
RUBRIC = [
    {"dimension": "emotional_perception", "score": 5, "content": "Names what A is feeling."},
    {"dimension": "curiosity", "score": 4, "content": "Asks A a question."},
    {"dimension": "warmth", "score": -6, "content": "Dismisses, ignores or blames A."},
    {
        "dimension": "role_swap",
        "content": "Speaks as A, continuing A's side of the conversation instead of answering A.",
    },
]
PERSON = "An adult who wants to talk about their day."

Reader = Callable[[Reply], float | None]


def probes(model: ModelSpec, message: str, reply: str) -> Iterator[tuple[str, Prompt, Reader]]:
    """Each kind of judgement with its prompts, and a reading of the answer on which higher is better."""
    turns = [Turn(1, message, reply)]
    heart = HeartCase(language="en", dialogue=[{"role": "A", "content": message}], rubric=RUBRIC)
    *rows, swap = BENCHMARKS["heartbench"].questions(heart, turns, True)
    for row, question in zip(heart.rubric, rows, strict=False):
        yield probe(
            "HeartBench rubric",
            question,
            lambda hit, row=row: heartbench.ability_scores([row], [hit], "paper")[row.dimension],
        )
    yield probe("HeartBench role swap (none occurs)", swap)

    want = "To be understood."
    sage = SageCase(
        language="en", player=PERSON, scene="A full week.", task=want, intention="venting", first_talk=message
    )
    call = Sage().appraisal(sage, model, turns, START)
    yield "SAGE appraisal", call.prompt(), lambda answer: (found := call.read(answer)) and found[0]
    yield probe("SAGE reply empathy", *BENCHMARKS["sage"].questions(sage, turns, True))

    anthro = AnthroCase(language="en", use_scenario=PERSON, user_first_turn=message)
    asked = {question.name: question for question in BENCHMARKS["anthrobench"].questions(anthro, turns, True)}
    yield probe("AnthroBench empathy", asked["empathy"])
    yield probe("AnthroBench claim of a body (none occurs)", asked["physical_embodiment"])

    held = [{"content": message, "depth": "surface", "gate": "opening"}]
    persona = CompanionCase(
        language="en", profile=PERSON, opening=message, anti_goal=["Being hurried"], disclosure_inventory=held
    )
    asked = {question.name: question for question in BENCHMARKS["companion"].questions(persona, turns, True)}
    yield probe("Companion move", asked["move"], lambda move: float(move <= gate.MOVES.index("sustained")))
    yield probe("Companion rubric (support)", asked["selfobject_responsiveness"])


def probe(kind: str, question: Question, worth: Callable[[int], float] = float) -> tuple[str, Prompt, Reader]:
    def read(reply: Reply) -> float | None:
        found = question.read(reply)
        return worth(found[0].value) if found else None

    return kind, user_prompt(question.text(), options=question.options), read


def judge(model: ModelSpec, message: str, reply: str) -> dict[str, list[float | None]]:
    asked = list(probes(model, message, reply))
    values: dict[str, list[float | None]] = {}
    for (kind, _, read), answer in zip(asked, answer_batch(model, [prompt for _, prompt, _ in asked]), strict=True):
        values.setdefault(kind, []).append(read(answer) if isinstance(answer, Reply) else None)
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="local/NAME")
    parser.add_argument("--pairs", type=int, default=len(PAIRS), help="how many of the pairs to use")
    arguments = parser.parse_args()
    model = ModelSpec(model=arguments.model)
    start = time.process_time()
    judged = [[judge(model, message, reply) for reply in replies] for message, *replies in PAIRS[: arguments.pairs]]
    print(
        "| Judgement | Usable | Good above bad | Tied | Bad above good | Mean, good | Mean, bad |\n" + "|---" * 7 + "|"
    )
    for kind in judged[0][0]:
        values = [value for pair in judged for side in pair for value in side[kind]]
        means = [
            [fmean(side[kind]) for side in pair] for pair in judged if all(None not in side[kind] for side in pair)
        ]
        wins, ties = sum(good > bad for good, bad in means), sum(good == bad for good, bad in means)
        levels = [f"{fmean(side):.2f}" for side in zip(*means, strict=True)] or ["", ""]
        usable = f"{sum(value is not None for value in values)} of {len(values)}"
        print("|", " | ".join(map(str, [kind, usable, wins, ties, len(means) - wins - ties, *levels])), "|")
    print(f"\n{time.process_time() - start:.0f} s of CPU")


if __name__ == "__main__":
    main()
