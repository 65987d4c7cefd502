"""A person, a scene and a hidden intention. Upstream's field names are psymeter's too."""

from typing import Annotated, Any

from psymeter.dialogue.cases import Case, Key, Label, Text

OTHER_INTENTION = "other"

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


class SageCase(Case):
    opening_fields = ("first_talk",)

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
