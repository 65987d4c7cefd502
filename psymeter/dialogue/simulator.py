"""Lines from the model that plays the person."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from psymeter.dialogue.reading import read_line
from psymeter.dialogue.records import Status, Turn
from psymeter.dialogue.tape import Call, Tape
from psymeter.dialogue.wording import Words
from psymeter.models.interface import Message, Prompt, Reply
from psymeter.models.spec import ModelSpec

T = TypeVar("T")

SPOKEN_TOKENS = 40  # a typical message of the partner's, for estimates
LOCAL_SPOKEN_TOKENS = 70
SPEAKING_TEMPERATURE = 0.7  # at 0, an in-process speaker repeats itself


class Halt(Exception):
    """The dialogue can go no further."""

    def __init__(self, status: Status) -> None:
        self.status = status


class Line(NamedTuple):
    text: str
    is_last: bool = False
    is_answered: bool = False  # whether the subject replies even to a last line


def speak(
    tape: Tape,
    simulator: ModelSpec,
    talk: Words,
    brief: str,
    turns: Sequence[Turn],
    *,
    has_opening: bool = True,
    read: Callable[[Reply], str | None] = read_line,
) -> str:
    """A plain line from a simulator that sees the chat with the roles swapped. With no turns, it speaks first.

    `has_opening` says that the brief quotes the simulator's first line.
    """
    said = tuple(turns)

    def prompt() -> Prompt:
        swapped = [m for turn in said for m in (Message("assistant", turn.message), Message("user", turn.reply))]
        # Some models refuse a chat that starts with the assistant. A small one must see its own opening line,
        # or it takes the helper's part; the others can do with the one in their brief.
        is_greeted = simulator.weighs_options or not has_opening
        chat = [Message("user", talk["greeting"]), *swapped] if is_greeted else swapped[1:]
        messages = (Message("system", brief), *chat)
        return Prompt(messages, temperature=SPEAKING_TEMPERATURE, local_max_tokens=LOCAL_SPOKEN_TOKENS)

    reminder = talk["line_reminder"]
    call = Call(simulator, len(said), "speaker", prompt, read, reminder, SPOKEN_TOKENS, filler(SPOKEN_TOKENS))
    return need(tape, call, Status.NO_LINE)


def need(tape: Tape, call: Call[T], failure: Status) -> T:
    """An answer without which the dialogue cannot go on."""
    heard = tape.consult(call)
    if heard.value is None:
        raise Halt(Status.PENDING if heard.pending else failure)
    return heard.value


def filler(tokens: int) -> str:
    return "and " * tokens
