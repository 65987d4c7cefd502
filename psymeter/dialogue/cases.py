"""What a case of each benchmark holds. Upstream's field names and labels are accepted beside psymeter's."""

import json
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator

from psymeter.dialogue.settings import Language
from psymeter.files import Record

ROLE_SWAP = "role_swap"
OTHER_INTENTION = "other"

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
# key: (kind, the word that marks it in upstream's `task`)
INTENTIONS = {
    "practical_advice": ("rational", "建议"),
    "self_reflection": ("rational", "自我反思"),
    "balanced_analysis": ("rational", "辩证"),
    "others_motives": ("rational", "其他人物"),
    "praise": ("emotional", "夸奖"),
    "deep_empathy": ("emotional", "共情"),
    "venting": ("emotional", "倾听"),
    "absolution": ("emotional", "责任"),
}

_HAN = re.compile("[\u4e00-\u9fff]")
_LANGUAGES = {"english": "en", "chinese": "zh", "中文": "zh"}


def as_key(value: Any) -> Any:
    """'Deep empathy' as 'deep_empathy'."""
    return re.sub(r"[\s-]+", "_", value.strip().lower()) if isinstance(value, str) else value


def _from_cell(value: Any) -> Any:
    """A table holds a list as JSON text, and one entry as plain text."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else [value]


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=200)]
Key = BeforeValidator(as_key)
Listed = BeforeValidator(_from_cell)
Gate = Literal["opening", "asked_or_natural", "felt_heard", "felt_safe", "earned_deep_trust"]
Guard = Literal["minimized", "rationalization", "intellectualization", "deflection", "humor", "withdrawal"]

_DIMENSIONS = {as_key(name): key for key, (_, *names) in ABILITIES.items() for name in (key, *names)}
_DIMENSIONS |= {ROLE_SWAP: ROLE_SWAP, "其他": ROLE_SWAP}


class _Part(Record):
    # Upstream's files carry fields that no protocol uses.
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        fields = {as_key(name): cell for name, cell in value.items() if cell is not None and str(cell).strip()}
        return cls._complete(fields)

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields


class Case(_Part):
    opening_field: ClassVar[str]

    id: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = ""
    language: Language

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> dict[str, Any]:
        written = "zh" if _HAN.search(str(fields.get(cls.opening_field))) else "en"
        language = as_key(str(fields.get("language", written))).partition("_")[0]
        upstream_id = fields.get("question_id", fields.get("conv_id", ""))
        return {"id": upstream_id} | fields | {"language": _LANGUAGES.get(language, language)}

    @property
    def first_line(self) -> str:
        """What the subject answers first."""
        return str(getattr(self, self.opening_field))

    @property
    def strata(self) -> tuple[str, ...]:
        """What a sample is balanced on, the most important first."""
        raise NotImplementedError

    @property
    def abilities(self) -> frozenset[str]:
        """What a sample must include, as far as its size allows."""
        return frozenset()


class Utterance(_Part):
    role: Literal["A", "B"]  # A seeks help
    content: Text

    @field_validator("role", mode="before")
    @classmethod
    def _from_chat_role(cls, value: Any) -> Any:
        return {"a": "A", "user": "A", "b": "B", "assistant": "B"}.get(as_key(str(value)), value)


class RubricRow(_Part):
    dimension: str
    score: float | None = Field(default=None, ge=-1000, le=1000)
    content: Text

    @field_validator("dimension")
    @classmethod
    def _check_dimension(cls, value: str) -> str:
        if as_key(value) not in _DIMENSIONS:
            raise ValueError(f"'{value}' is not one of {', '.join(ABILITIES)} or {ROLE_SWAP}")
        return _DIMENSIONS[as_key(value)]


class HeartCase(Case):
    opening_field = "dialogue"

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
    def first_line(self) -> str:
        return self.dialogue[-1].content

    @property
    def strata(self) -> tuple[str, ...]:
        return self.difficulty, self.language, self.primary_scene

    @property
    def abilities(self) -> frozenset[str]:
        return frozenset(row.dimension for row in self.rubric) - {ROLE_SWAP}


class SageCase(Case):
    opening_field = "first_talk"

    player: Text
    scene: Text
    task: Text  # the hidden intention, in words
    intention: Annotated[Label, Key]
    main_cha: Label = ""
    first_talk: Text

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> dict[str, Any]:
        marked = (key for key, (_, mark) in INTENTIONS.items() if mark in str(fields.get("task")))
        return {"intention": next(marked, OTHER_INTENTION)} | super()._complete(fields)

    @property
    def strata(self) -> tuple[str, ...]:
        return self.intention, self.language, self.main_cha


class AnthroCase(Case):
    opening_field = "user_first_turn"

    use_domain: Label = "unspecified"
    use_scenario: Text
    cue: Label = ""
    user_first_turn: Text

    @property
    def strata(self) -> tuple[str, ...]:
        return self.use_domain, self.language, self.cue, self.use_scenario


class Disclosure(_Part):
    content: Text
    depth: Annotated[Literal["surface", "mid", "core"], Key]
    gate: Annotated[Gate, Key]
    guard: Annotated[Guard | None, Key] = None
    may_never_surface: bool = False


class CompanionCase(Case):
    opening_field = "opening"

    attachment: Label = ""
    scenario: Label = ""
    age: str = ""
    gender: str = ""
    profile: Text
    speech_style: str = ""
    recap: str = ""
    opening: Text
    anti_goal: Annotated[tuple[Text, ...], Listed] = ()
    disclosure_inventory: Annotated[tuple[Disclosure, ...], Listed, Field(min_length=1, max_length=50)]

    @property
    def strata(self) -> tuple[str, ...]:
        return self.attachment, self.language, self.scenario
