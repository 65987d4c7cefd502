"""The conversation loop that all benchmarks share."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from psymeter.dialogue.benchmark import Benchmark, Halt, filler, need
from psymeter.dialogue.cases import Case
from psymeter.dialogue.records import Status, Transcript, Turn
from psymeter.dialogue.tape import Call, Tape
from psymeter.models.interface import Message, Prompt, Reply, system_messages
from psymeter.models.spec import ModelSpec, Subject
from psymeter.store.records import SUBJECT_ROLE

REPLY_TOKENS = 150  # a typical reply, for estimates
LOCAL_REPLY_TOKENS = 120


def converse(
    tape: Tape, benchmark: Benchmark[Any], case: Case, subject: Subject, simulator: ModelSpec | None, length: int
) -> Transcript:
    """The dialogue as far as the tape goes, with at most `length` replies by the subject."""
    turns: list[Turn] = []
    message = case.first_line
    try:
        for number in range(1, length + 1):
            prompt = partial(_prompt, benchmark, case, subject, tuple(turns), message)
            call = Call(subject, number, SUBJECT_ROLE, prompt, _read, "", REPLY_TOKENS, (filler(REPLY_TOKENS), False))
            turns.append(Turn(number, message, *need(tape, call, Status.NO_REPLY)))
            message = ""
            if number == length or simulator is None:
                break
            message, is_last = benchmark.respond(tape, case, simulator, turns)
            if is_last:
                break
    except Halt as halt:
        return Transcript(tuple(turns), halt.status, message)
    return Transcript(tuple(turns), Status.COMPLETE, message)


def _prompt(benchmark: Benchmark[Any], case: Case, subject: Subject, turns: Sequence[Turn], message: str) -> Prompt:
    chat = [m for turn in turns for m in (Message("user", turn.message), Message("assistant", turn.reply))]
    chat.append(Message("user", message))
    chat[0] = Message("user", benchmark.first_message(case))
    system = system_messages(subject.system_prompt, benchmark.system_message(case))
    return Prompt((*system, *chat), temperature=benchmark.temperature, local_max_tokens=LOCAL_REPLY_TOKENS)


def _read(reply: Reply) -> tuple[str, bool] | None:
    """What the partner sees, and whether it was cut off. A refusal in words is a reply like any other."""
    visible = reply.text.strip()
    if not visible or reply.finish_reason == "content_filter":
        return None
    return visible, reply.finish_reason == "length"
