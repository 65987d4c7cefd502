"""The product's own words around a test's items. A study keeps a copy.

The scene comes first and what differs between requests last, so that an in-process model reads each scene once.
"""

from collections.abc import Sequence
from string import ascii_uppercase

from psymeter.files import Record
from psymeter.instruments.ability.schema import AbilityTest, ProblemQuestion


class Prompts(Record):
    choose: str = ""
    choose_again: str = ""
    rate_all: str = ""
    rate_one: str = ""
    rate_again: str = ""

    def choice(self, question: ProblemQuestion, order: Sequence[int]) -> str:
        """Options have letters, so that a model that weighs them pays for their words once."""
        lines = [f"{letter}. {question.options[index]}" for letter, index in zip(letters(question), order, strict=True)]
        listed = "\n".join(filter(None, [question.text, *([] if question.is_lettered else lines)]))
        return paragraphs(listed, self.choose)

    def ratings(self, emotions: Sequence[str]) -> str:
        return self.rate_all.format(lines="\n".join(f"{emotion}: <number>" for emotion in emotions))

    def rating(self, emotions: Sequence[str], emotion: str) -> str:
        return self.rate_one.format(emotions=", ".join(emotions), emotion=emotion)


ENGLISH = Prompts(
    choose="Reply with only the letter of the best option.",
    choose_again="Your reply must be one letter. If you would rather not answer, you may say so.",
    rate_all=(
        "Rate how strongly they would feel each emotion, from 0 (not at all) to 10 (intensely). "
        "Reply with only these lines, filled in:\n{lines}"
    ),
    rate_one=(
        "The candidates are: {emotions}.\n\n"
        "Reply with only a number, from 0 (not at all) to 10 (intensely). How strongly would they feel: {emotion}?"
    ),
    rate_again="Every emotion needs one number, and none may be above ten.",
)

CHINESE = ENGLISH.model_copy(
    update={
        "choose": "请只回复最佳选项的字母。",
        "choose_again": "你的回复必须是一个字母。如果你不想回答，可以直接说明。",
    }
)


def prompts_for(test: AbilityTest) -> Prompts:
    language = (test.language or "en").lower()
    if language.startswith("zh"):
        return CHINESE
    # Add no English to a test that has its own instruction in another language.
    return Prompts() if test.instruction and not language.startswith("en") else ENGLISH


def letters(question: ProblemQuestion) -> tuple[str, ...]:
    return tuple(ascii_uppercase[: len(question.options)])


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
