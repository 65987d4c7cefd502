"""A questionnaire or an ability test as it was given, with its scores and the answers behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from psymeter.administer.ability.responses import ExamSheet
from psymeter.administer.answers import AnswerSheet
from psymeter.administer.questionnaire import Questionnaire
from psymeter.analysis.ability.record import AbilityScore
from psymeter.analysis.questionnaires.placement import headline_norms
from psymeter.instruments import bank
from psymeter.instruments.ability.schema import AbilityTest
from psymeter.instruments.schema import Instrument, Norm
from psymeter.instruments.wording.fingerprint import may_differ_from_published
from psymeter.reports.boards import Sitting


@dataclass(frozen=True)
class Administration(Sitting):
    """One form of one instrument in one mode."""

    instrument: Instrument  # with the user's saved norm groups
    sheets: Mapping[str, Sequence[AnswerSheet]]  # by subject; a population has one for each persona

    @property
    def every_sheet(self) -> list[AnswerSheet]:
        return [sheet for own in self.sheets.values() for sheet in own]

    @property
    def first_sheet(self) -> AnswerSheet:
        return next(iter(self.sheets.values()))[0]

    @property
    def questionnaire(self) -> Questionnaire:
        return self.first_sheet.questionnaire

    @property
    def is_check(self) -> bool:
        return self.instrument.id == bank.CHECK_INSTRUMENT

    @property
    def is_open(self) -> bool:
        return self.instrument.form == bank.OPEN

    @property
    def is_indicative(self) -> bool:
        """Whether the people in its norms may have answered other words."""
        return may_differ_from_published(self.instrument)

    def shown_norms(self, scale: str) -> list[Norm]:
        """The scale's first sample, and the user's own."""
        first = headline_norms(self.instrument, scale)
        return first + [n for n in self.instrument.norms if n.scale == scale and n.kind == "own" and n not in first]

    def meaning(self, scale: str) -> str:
        """What completes 'A higher score means', if the instrument says."""
        described = self.instrument.scales.get(scale)
        return (described.higher or "") if described else ""


@dataclass(frozen=True)
class ExamSitting(Sitting):
    """One form, or one sample, of an ability test."""

    sheets: Sequence[ExamSheet]
    first_score: AbilityScore  # one subject's or persona's, for what they all share

    @property
    def first_sheet(self) -> ExamSheet:
        return self.sheets[0]

    @property
    def test(self) -> AbilityTest:
        return self.first_sheet.test
