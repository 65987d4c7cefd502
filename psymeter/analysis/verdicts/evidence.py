"""What lies behind a score on a questionnaire."""

from dataclasses import dataclass
from typing import NamedTuple

from psymeter.administer.answers import AnswerSheet
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.verdicts.rules import Evidence
from psymeter.analysis.verdicts.style import ResponseStyle


class Taken(NamedTuple):
    sheet: AnswerSheet
    style: ResponseStyle


@dataclass(frozen=True)
class SheetEvidence(Evidence[SheetScore]):
    style: ResponseStyle  # over the whole instrument
    taken: tuple[Taken, ...]  # every questionnaire that the subject took, this one included

    @property
    def sheet(self) -> AnswerSheet:
        return self.score.sheet

    @property
    def positions(self) -> tuple[int, ...]:
        """The scale's items, as columns of the sheet's arrays."""
        return self.sheet.instrument.scale_items[self.score.key.scale]
