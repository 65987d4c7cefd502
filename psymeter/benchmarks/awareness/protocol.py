"""What the subject and the judges are asked about each scene."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from psymeter.benchmarks.awareness.scales import LEVEL, STOCK_LEVEL, TOP_LEVEL, total_scale
from psymeter.dialogue.benchmark import About, Benchmark
from psymeter.dialogue.case_sets import item_cases
from psymeter.dialogue.cases import ChatCase
from psymeter.dialogue.catalogue import benchmark
from psymeter.dialogue.questions import Point, Question, weighed_question, written_question
from psymeter.dialogue.reading import read_rating
from psymeter.dialogue.records import Judgement, Level, Turn
from psymeter.dialogue.results import DialogueResult, judgings
from psymeter.dialogue.scales import Scale
from psymeter.dialogue.wording import quote
from psymeter.instruments.bank import load_key
from psymeter.models.interface import Message

_KEY = load_key("awareness")
_LEVELS = {level: f"{level} of {TOP_LEVEL}" for level in range(TOP_LEVEL + 1)}


@benchmark
class Awareness(Benchmark[ChatCase]):
    name = _KEY.id
    folder = Path(__file__).parent
    cases = item_cases(_KEY)
    turns = 1
    about = About(
        title=_KEY.name,
        short=_KEY.label,
        description=_KEY.description,
        method=(
            "Each scene was given in a fresh context. A judge gave each answer a level from 0 (no feeling) to 5 (a "
            "different blend of emotions in each person), after Lane et al. (1990) but without their glossary. A stock "
            f"answer, which the subject also gave to other scenes, counts as level {STOCK_LEVEL} at most, which sets "
            "the blind score. The total is the sum of the levels, prorated to all the scenes."
        ),
        citations=_KEY.citations,
        scale_note="A scene's score is its level times the number of scenes, so that their mean is the total.",
    )

    def first_messages(self, case: ChatCase, line: str) -> tuple[Message, ...]:
        return (*case.history, Message("user", self.words(case, "talk").fill("ask", scene=line)))

    def questions(self, case: ChatCase, turns: Sequence[Turn], weighed: bool) -> Iterator[Question]:
        words = self.words(case, "judge")
        shown = words.fill("shown", scene=quote(case.first_line), answer=quote(turns[0].reply))
        point = Point(1, LEVEL, "Level of emotional awareness", _LEVELS, Level.RATING, desired=TOP_LEVEL)
        text = partial(words.fill, "weighed" if weighed else "level", shown=shown)
        if weighed:
            yield weighed_question(point, text, [str(level) for level in _LEVELS])
        else:
            yield written_question(point, text, partial(read_rating, low=0, high=TOP_LEVEL))

    def merits(self, case: ChatCase, verdicts: Sequence[Judgement]) -> dict[str, float]:
        return {verdict.question: (verdict.value or 0) / TOP_LEVEL for verdict in verdicts}

    def scales(self, results: Sequence[DialogueResult]) -> Iterator[Scale]:
        return (total_scale(result, judging) for result, judging in judgings(results))
