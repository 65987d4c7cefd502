"""What each benchmark supplies to the conversation loop and the judge panel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

from psymeter.dialogue.cases import Case
from psymeter.dialogue.reading import read_leaning, read_line, read_weights
from psymeter.dialogue.records import Ruling, Status, Transcript, Turn
from psymeter.dialogue.tape import Call, Tape
from psymeter.dialogue.wording import Part, Words, words
from psymeter.files.downloads import Download
from psymeter.models.interface import Message, Prompt, Reply
from psymeter.models.spec import ModelSpec

CaseT = TypeVar("CaseT", bound=Case)
T = TypeVar("T")

YES_NO = {1: "yes", 0: "no"}
ONE_TO_FIVE = {level: f"{level} of 5" for level in range(1, 6)}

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


class Point(NamedTuple):
    """One thing on which a judge gives a verdict."""

    turn: int
    question: str
    about: str
    answers: dict[int, str]  # each possible value, in words


@dataclass(frozen=True, slots=True)
class Question:
    """One request to a judge. Its reply settles all of its points or none."""

    name: str
    turn: int
    points: Sequence[Point]
    text: Callable[[], str]
    read: Callable[[Reply], Sequence[Ruling] | None]
    options: tuple[str, ...] = ()


def written_question(point: Point, text: Callable[[], str], read: Callable[[Reply], Ruling | None]) -> Question:
    """A question on a single point, for a judge that writes."""
    return Question(
        point.question, point.turn, [point], text, lambda reply: [found] if (found := read(reply)) else None
    )


def weighed_question(point: Point, text: Callable[[], str], options: Sequence[str]) -> Question:
    """A question for an in-process judge, with an option for each of the point's answers, in their order."""

    def read(reply: Reply) -> list[Ruling] | None:
        weighed = read_weights(reply, options)
        return None if weighed is None else [Ruling(list(point.answers)[weighed.value], weighed.reason)]

    return Question(point.question, point.turn, [point], text, read, tuple(options))


def weighed_rating(point: Point, text: Callable[[], str], yes_no: Sequence[str]) -> Question:
    """A rating from 1 to 5, by the fifth in which the probability of Yes falls.

    Offered five worded levels, a small model puts almost no probability on any of them.
    """

    def read(reply: Reply) -> list[Ruling] | None:
        leaning = read_leaning(reply, yes_no)
        return None if leaning is None else [Ruling(min(5, 1 + int(5 * leaning[0])), leaning[1])]

    return Question(point.question, point.turn, [point], text, read, tuple(yes_no))


class Benchmark(ABC, Generic[CaseT]):
    name: ClassVar[str]
    title: ClassVar[str]
    turns: ClassVar[int]  # the subject's replies in a full dialogue
    fewest_turns: ClassVar[int] = 1
    temperature: ClassVar[float | None] = None  # of simulators and judges
    needs_simulator: ClassVar[bool] = True
    needs_judge: ClassVar[bool] = True
    judges_unfinished: ClassVar[bool] = False  # whether the turns of a dialogue that broke off still count
    official: ClassVar[Download | None] = None
    case_type: type[CaseT]

    def words(self, case: Case, part: Part) -> Words:
        return words(self.name, case.language, part)

    def system_message(self, case: CaseT) -> str:
        """What is appended to the subject's own system prompt."""
        return self.words(case, "talk").fill("subject")

    def first_message(self, case: CaseT) -> str:
        return case.first_line

    def persona(self, case: CaseT) -> str:
        """Who the simulated partner is."""
        raise NotImplementedError

    def respond(self, tape: Tape, case: CaseT, simulator: ModelSpec, turns: list[Turn]) -> Line:
        """The partner's answer to the last turn, to which it may add an appraisal."""
        raise NotImplementedError

    @abstractmethod
    def questions(self, case: CaseT, turns: Sequence[Turn], weighed: bool) -> Iterator[Question]:
        """What a judge is asked: one that writes, or one that weighs options."""

    def is_scorable(self, transcript: Transcript) -> bool:
        if transcript.status == Status.PENDING or not transcript.turns:
            return False
        return transcript.status == Status.COMPLETE or self.judges_unfinished

    def chat(self, tape: Tape, case: CaseT, simulator: ModelSpec, turns: Sequence[Turn], brief: str) -> str:
        """A plain line from a simulator that sees the chat with the roles swapped."""
        said, talk = tuple(turns), self.words(case, "talk")

        def prompt() -> Prompt:
            swapped = [m for turn in said for m in (Message("assistant", turn.message), Message("user", turn.reply))]
            # Some models refuse a chat that starts with the assistant. A small one must see its own opening line,
            # or it takes the helper's part; the others have it in their brief.
            chat = [Message("user", talk["greeting"]), *swapped] if simulator.is_local else swapped[1:]
            messages = (Message("system", brief), *chat)
            return Prompt(messages, temperature=SPEAKING_TEMPERATURE, local_max_tokens=LOCAL_SPOKEN_TOKENS)

        reminder = talk["line_reminder"]
        call = Call(simulator, len(said), "speaker", prompt, read_line, reminder, SPOKEN_TOKENS, filler(SPOKEN_TOKENS))
        return need(tape, call, Status.NO_LINE)


def need(tape: Tape, call: Call[T], failure: Status) -> T:
    """An answer without which the dialogue cannot go on."""
    heard = tape.consult(call)
    if heard.value is None:
        raise Halt(Status.PENDING if heard.pending else failure)
    return heard.value


def filler(tokens: int) -> str:
    return "and " * tokens


def exchanges(turns: Sequence[Turn], partner: str, subject: str) -> list[tuple[str, str]]:
    return [line for turn in turns for line in ((partner, turn.message), (subject, turn.reply))]
