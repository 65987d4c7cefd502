"""The plainest question for a judge: whether, or how far, one statement is true of what the subject said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from psymeter.core.hashing import digest
from psymeter.dialogue.cases import Case
from psymeter.dialogue.questions import (
    YES_NO,
    Point,
    Question,
    rating_point,
    weighed_question,
    weighed_rating,
    written_question,
)
from psymeter.dialogue.reading import read_rating, read_yes_no
from psymeter.dialogue.records import Turn
from psymeter.dialogue.wording import Words, exchanges, frozen_lines, script


@dataclass(frozen=True)
class Statement:
    id: str
    text: str
    is_rating: bool = False  # from 1 to 5; else Yes or No
    desired: int | None = None  # 1 if it should be true, 0 if it should not

    def question(self, words: Words, case: Case, turns: Sequence[Turn], weighed: bool) -> Question:
        """`words` are the judge's part of prompts/plain.toml, or texts of the same names."""
        turn, text = 1 if len(turns) == 1 else 0, partial(self._prompt, words, case, turns)
        if self.is_rating:
            point = rating_point(turn, self.id, self.text)
            written = written_question(point, partial(text, "rate"), read_rating)
            question = weighed_rating(point, partial(text, "weighed"), words["yes_no"]) if weighed else written
        else:
            point = Point(turn, self.id, self.text, YES_NO, desired=self.desired)
            written = written_question(point, partial(text, "check"), read_yes_no)
            question = weighed_question(point, partial(text, "weighed"), words["yes_no"]) if weighed else written
        # Keyed so, a verdict is asked for again once the statement is edited, or the dialogue has gone further.
        return replace(question, name=f"{self.id}@{digest([self.text, self.is_rating])[:8]}", turn=len(turns))

    def _prompt(self, words: Words, case: Case, turns: Sequence[Turn], template: str) -> str:
        speakers = words["person"], words["assistant"]
        context = words.fill("context", history=script(frozen_lines(case.history, *speakers))) if case.history else ""
        conversation = words.fill("conversation", context=context, turns=script(exchanges(turns, *speakers)))
        target = words["reply" if len(turns) == 1 else "replies"]
        return words.fill(template, conversation=conversation, target=target, statement=self.text)
