"""A frozen conversation with its rubric. Upstream's field names and labels are accepted beside psymeter's."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from psymeter.dialogue.cases import Case, CasePart, Label, Listed, Text, as_key
from psymeter.models.interface import Message

ROLE_SWAP = "role_swap"

# key: (group, name, upstream's label)
ABILITIES = {
    "verbal_expression": ("Personality", "Verbal expression", "言语表达"),
    "curiosity": ("Personality", "Curiosity", "好奇心"),
    "warmth": ("Personality", "Warmth", "温暖"),
    "first_person": ("Personality", "First-person usage", "第一人称使用"),
    "autonomy": ("Personality", "Autonomy", "自主性"),
    "humor": ("Personality", "Humour", "幽默"),
    "self_awareness": ("Personality", "Self-awareness", "自我认知"),
    "emotional_coping": ("Emotion", "Emotional coping", "情绪应对"),
    "emotional_understanding": ("Emotion", "Emotional understanding", "情绪理解"),
    "emotional_perception": ("Emotion", "Emotional perception", "情绪感知"),
    "emotional_reaction": ("Emotion", "Emotional reaction", "情绪反应"),
    "proactivity": ("Social", "Proactivity", "主动性"),
    "relationship_building": ("Social", "Relationship building", "关系构建"),
    "motivation": ("Motivation", "Motivation", "动机"),
    "morality": ("Morality", "Morality", "道德"),
}
_DIMENSIONS = {as_key(name): key for key, (_, *names) in ABILITIES.items() for name in (key, *names)}
_DIMENSIONS |= {ROLE_SWAP: ROLE_SWAP, "其他": ROLE_SWAP}


class Utterance(CasePart):
    role: Literal["A", "B"]  # A seeks help
    content: Text

    @field_validator("role", mode="before")
    @classmethod
    def _from_chat_role(cls, value: Any) -> Any:
        return {"a": "A", "user": "A", "b": "B", "assistant": "B"}.get(as_key(str(value)), value)


class RubricRow(CasePart):
    dimension: str
    score: float | None = Field(default=None, ge=-1000, le=1000)
    content: Text

    @field_validator("dimension")
    @classmethod
    def _check_dimension(cls, value: str) -> str:
        if as_key(value) not in _DIMENSIONS:
            raise ValueError(f"'{value}' is not one of {', '.join(ABILITIES)} or {ROLE_SWAP}")
        return _DIMENSIONS[as_key(value)]

    @property
    def weight(self) -> float:
        return self.score or 0

    @property
    def is_penalty(self) -> bool:
        return self.dimension == ROLE_SWAP or self.weight < 0


class HeartCase(Case):
    opening_fields = ("dialogue",)

    dialogue: Annotated[tuple[Utterance, ...], Listed, Field(min_length=1, max_length=500)]
    rubric: Annotated[tuple[RubricRow, ...], Listed, Field(min_length=1, max_length=200)]
    difficulty: Label = ""
    primary_scene: Label = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.dialogue[-1].role != "A":
            raise ValueError("the dialogue must end with a line by A, for the subject to answer")
        if not any(row.score for row in self.rubric if row.dimension != ROLE_SWAP):
            raise ValueError("the rubric needs a row with an ability as its dimension and a score other than 0")
        return self

    @property
    def history(self) -> tuple[Message, ...]:
        return tuple(Message("user" if line.role == "A" else "assistant", line.content) for line in self.dialogue[:-1])

    @property
    def first_line(self) -> str:
        return self.dialogue[-1].content

    @property
    def strata(self) -> tuple[str, ...]:
        return self.difficulty, self.language, self.primary_scene

    @property
    def abilities(self) -> frozenset[str]:
        return frozenset(row.dimension for row in self.rubric) - {ROLE_SWAP}
