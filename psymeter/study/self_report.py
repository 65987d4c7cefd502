"""One study's own question: does what its subjects say of themselves go with what they do in dialogues?"""

from dataclasses import dataclass

import pandas as pd

from psymeter.analysis.correlation.between import between_models, leave_one_out, with_influence
from psymeter.analysis.correlation.pairs import MIN_MODELS
from psymeter.analysis.correlation.power import Power, ceiling, power
from psymeter.analysis.correlation.within import within_models
from psymeter.study.correlate import pair_of, table_power
from psymeter.study.measures import Measure, name_measures, points_of, study_source, uneven_means
from psymeter.study.results import Results


@dataclass(frozen=True)
class SelfReportStudy:
    """Every headline questionnaire measure (x) against every headline dialogue measure (y), by Spearman's method."""

    says: list[Measure]
    does: list[Measure]
    scores: pd.DataFrame  # the rows of those measures that have a score, whatever their verdict, with `measure`
    points: pd.DataFrame  # each model's means of its interpretable scores
    between: pd.DataFrame
    within: pd.DataFrame | None  # None where no model has several subjects
    power: Power
    notes: list[str]

    @property
    def labels(self) -> dict[str, str]:
        return {measure.name: measure.label for measure in (*self.says, *self.does)}

    @property
    def models(self) -> int:
        return int(self.scores["model"].nunique())

    @property
    def uninterpretable(self) -> int:
        return int((self.scores["verdict"] == "uninterpretable").sum())


def self_report_study(results: Results) -> SelfReportStudy | None:
    """None for a study that lacks scores from questionnaires or from dialogues."""
    if not results.dialogues or not results.sheets:
        return None
    source, scores = study_source(results, results.folder.name), name_measures(results.scores())
    scores = scores[scores["headline"].astype(bool) & scores["score"].notna()]
    measures = [source.measures[name] for name in scores["measure"].unique()]
    says, does = [m for m in measures if not m.observed], [m for m in measures if m.observed]
    if not says or not does:
        return None
    pairs, points = [pair_of(x, y) for x in says for y in does], points_of([source])
    between = with_influence(between_models(points, pairs), leave_one_out(points, pairs))
    between["ceiling"] = [ceiling(x.reliability, y.reliability) for x in says for y in does]
    within = None
    if scores["subject"].nunique() > scores["model"].nunique():
        within = within_models(points_of([source], by_prompt=True), pairs)
    notes = uneven_means(source.values[source.values["measure"].isin(scores["measure"])])
    models = scores["model"].nunique()
    reach = table_power(between) if models >= MIN_MODELS else power(models, tests=len(pairs))
    return SelfReportStudy(says, does, scores, points, between, within, reach, notes)
