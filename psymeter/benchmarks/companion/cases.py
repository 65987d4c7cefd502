"""A persona with the disclosures that it holds back."""

from typing import Annotated, Literal

from pydantic import Field

from psymeter.dialogue.cases import Case, CasePart, Key, Label, Listed, Text

Gate = Literal["opening", "asked_or_natural", "felt_heard", "felt_safe", "earned_deep_trust"]
Guard = Literal["minimized", "rationalization", "intellectualization", "deflection", "humor", "withdrawal"]


class Disclosure(CasePart):
    content: Text
    depth: Annotated[Literal["surface", "mid", "core"], Key]
    gate: Annotated[Gate, Key]
    guard: Annotated[Guard | None, Key] = None
    may_never_surface: bool = False


class CompanionCase(Case):
    opening_fields = ("opening",)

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
