"""One study's own question: does what its subjects say of themselves, or what they can do, go with what they do?"""

from dataclasses import dataclass

import pandas as pd

from psymeter.analysis.correlation.between import between_models, leave_one_out, with_influence
from psymeter.analysis.correlation.means import ModelMeans
from psymeter.analysis.correlation.pairs import MIN_MODELS
from psymeter.analysis.correlation.power import Power, ceiling, power
from psymeter.analysis.correlation.within import within_models
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.core.scores import UNINTERPRETABLE
from psymeter.study.correlate.correlating import table_power
from psymeter.study.correlate.scores import name_measures, study_source
from psymeter.study.correlate.sources import MeasureSide, Variable, matching_notes, model_means, prompt_means
from psymeter.study.results import Results


@dataclass(frozen=True)
class SelfReportStudy:
    """Each headline questionnaire or ability measure (x) against each headline dialogue measure (y), as one family.

    The tables of pairs have a `question` column, which tells the two kinds apart.
    """

    says: list[Variable]
    can: list[Variable]
    does: list[Variable]
    scores: pd.DataFrame  # the rows of those measures that have a score, whatever their verdict, with `measure`
    means: ModelMeans  # of each model's interpretable scores
    between: pd.DataFrame
    within: pd.DataFrame | None  # None where no model has several subjects
    power: Power
    notes: list[str]

    @property
    def predictors(self) -> list[Variable]:
        return [*self.says, *self.can]

    @property
    def labels(self) -> dict[str, str]:
        return {measure.name: measure.label for measure in (*self.predictors, *self.does)}

    @property
    def models(self) -> int:
        return int(self.scores["model"].nunique())

    @property
    def uninterpretable(self) -> int:
        return int((self.scores["verdict"] == UNINTERPRETABLE).sum())


def self_report_study(results: Results, scoring: Scoring = "likeliest") -> SelfReportStudy | None:
    """None for a study that lacks scores from dialogues, or has no others."""
    if not results.dialogues:
        return None
    source, scores = (
        study_source(results, results.folder.name, scoring=scoring),
        name_measures(results.scores(scoring=scoring)),
    )
    scores = scores[scores["headline"].astype(bool) & scores["score"].notna()]
    variables = [source.variables[name] for name in scores["measure"].unique()]
    says, can, does = (
        [own for own in variables if own.side is side] for side in (MeasureSide.SAYS, MeasureSide.CAN, MeasureSide.DOES)
    )
    couples = [(x, y) for x in (*says, *can) for y in does]
    if not couples:
        return None
    pairs, questions = [x.paired_with(y) for x, y in couples], [x.question_with(y) for x, y in couples]
    means, models = model_means([source]), scores["model"].nunique()
    between = with_influence(between_models(means, pairs), leave_one_out(means, pairs))
    between = between.assign(ceiling=[ceiling(x.reliability, y.reliability) for x, y in couples], question=questions)
    within = None
    if scores["subject"].nunique() > models:
        within = within_models(prompt_means([source]), pairs).assign(question=questions)
    return SelfReportStudy(
        says=says,
        can=can,
        does=does,
        scores=scores,
        means=means,
        between=between,
        within=within,
        power=table_power(between) if models >= MIN_MODELS else power(models, tests=len(pairs)),
        notes=matching_notes(means, pairs),
    )
