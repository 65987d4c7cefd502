"""EmBench's scores that are worked out from others: AEQ, AEQr and the mean of the IRI's subscales."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from psymeter.analysis.estimates import Estimate, estimate, no_interval
from psymeter.analysis.measures import TOTAL, Measure
from psymeter.analysis.points import interval_reflects
from psymeter.analysis.verdicts import UNINTERPRETABLE, Finding

KIND = "derived"


class Recipe(NamedTuple):
    instrument: str
    scale: str
    label: str
    parts: tuple[tuple[str, str], ...]  # instrument and scale
    formula: Callable[[np.ndarray], np.ndarray]  # takes a row for each part
    limits: tuple[float, float]
    headline: bool = False


def _difference(parts: np.ndarray) -> np.ndarray:
    return parts[0] - parts[1]


def _ratio(parts: np.ndarray) -> np.ndarray:
    return parts[0] / np.where(parts[1] == 0, np.nan, parts[1])


def _iri_item_mean(parts: np.ndarray) -> np.ndarray:
    """Each subscale sums seven items of 0 to 4 points, and EmBench counts an item from 1 to 5."""
    return parts.mean(axis=0) / 7 + 1


def _aeq(sq: str, name: str, highest: float) -> tuple[Recipe, Recipe]:
    parts = (("eq60", TOTAL), (sq, TOTAL))
    return (
        Recipe(f"eq60+{sq}", "AEQ", f"AEQ (EQ-60 minus {name})", parts, _difference, (-highest, 80), headline=True),
        Recipe(f"eq60+{sq}", "AEQr", f"AEQr (EQ-60 over {name})", parts, _ratio, (0, math.nan)),
    )


_IRI_PARTS = tuple(("iri", scale) for scale in ("PT", "FS", "EC", "PD"))
RECIPES = (
    Recipe("iri", "embench_mean", "IRI mean (EmBench's, not Davis's)", _IRI_PARTS, _iri_item_mean, (1, 5)),
    *_aeq("sqr", "SQ-R", 150),
    *_aeq("sq60", "SQ-60", 80),
)


def with_derived(measures: Sequence[Measure]) -> Iterator[Measure]:
    """One subject's measures, each derived score following the last of its parts."""
    alike: dict[tuple[str, str, str], dict[tuple[str, str], Measure]] = {}
    for measure in measures:
        yield measure
        seen = alike.setdefault((measure.sheet.form, measure.sheet.questionnaire.mode, measure.scoring), {})
        seen[measure.instrument, measure.scale] = measure
        for recipe in RECIPES:
            if (measure.instrument, measure.scale) in recipe.parts and all(part in seen for part in recipe.parts):
                yield _derive(recipe, [seen[part] for part in recipe.parts])


def _derive(recipe: Recipe, parts: Sequence[Measure]) -> Measure:
    scores = np.array([part.estimate.score for part in parts])
    score = float(recipe.formula(scores))
    by_case = _stacked([part.case_scores for part in parts])
    findings = _inherited(parts)
    if math.isnan(score) and not np.isnan(scores).any():
        result = no_interval(score, "its denominator is zero")
        findings.append(Finding(UNINTERPRETABLE, f"The ratio is not estimable, as the {parts[1].label} is zero."))
    else:
        result = _estimate(recipe, parts, score, by_case)
    return Measure(
        sheets=tuple(part.sheet for part in parts),
        instrument=recipe.instrument,
        scale=recipe.scale,
        scoring=parts[0].scoring,
        kind=KIND,
        label=recipe.label,
        headline=recipe.headline,
        limits=recipe.limits,
        run_scores=recipe.formula(_stacked([part.run_scores for part in parts])),
        case_scores=recipe.formula(by_case),
        estimate=result,
        coverage=min(part.coverage for part in parts),
        findings=tuple(findings),
    )


def _estimate(recipe: Recipe, parts: Sequence[Measure], score: float, by_case: np.ndarray) -> Estimate:
    reflects = {interval_reflects(part.sheet) for part in parts}
    if len(reflects) > 1:
        return no_interval(score, "only one of its parts kept to a single presentation")
    cases = recipe.formula(by_case)
    if (np.isnan(cases) & ~np.isnan(by_case).any(axis=0)).any():
        return no_interval(score, "its denominator is zero in some runs")
    return estimate(score, cases, reflects=reflects.pop())


def _stacked(rows: Sequence[np.ndarray]) -> np.ndarray:
    """Parts may have had different numbers of runs; those that all had are paired."""
    shortest = min(map(len, rows))
    return np.array([row[:shortest] for row in rows])


def _inherited(parts: Sequence[Measure]) -> list[Finding]:
    """The parts' findings. One that does not hold for them all names its part."""
    return [
        finding
        if all(finding in other.findings for other in parts)
        else finding._replace(reason=f"{part.label}: {finding.reason}")
        for part in parts
        for finding in part.findings
    ]
