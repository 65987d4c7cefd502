"""Assessments as tidy tables. A figure that cannot be estimated is NaN, and `note` says why."""

import math
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from psymeter.analysis.columns import NOT_ESTIMABLE
from psymeter.analysis.validity.assessment import Assessment, scale_loadings
from psymeter.analysis.validity.confirmatory import Fit
from psymeter.analysis.validity.exploratory import rotated_loadings
from psymeter.analysis.validity.groups import Split
from psymeter.analysis.validity.invariance import InvarianceStep
from psymeter.analysis.validity.sample import PEOPLE, Sample
from psymeter.analysis.validity.traits import Convergence, TraitPair
from psymeter.core.scores import Estimate

Record = dict[str, object]

NAMES = ["population", "model", "group", "instrument", "form", "mode", "scoring"]
_INDICES = ["n", "chisq", "df", "cfi", "tli", "rmsea", "srmr"]
_PAIR = ["population", "model", "x", "y", "n", "r", "ci_low", "ci_high"]


def answer_table(assessments: Iterable[Assessment]) -> pd.DataFrame:
    rows = [
        _names(each.sample)
        | {"scale": scale, "n": answer.alpha.cases, "answer": answer.standing.value, "words": answer.standing.words}
        | {"findings": " ".join(finding.code for finding in answer.findings), "reasons": answer.reason}
        | {"alpha": answer.alpha.value, "people_alpha": answer.people_alpha}
        | {"people": each.people.name if each.people else "", "indicative": _is_indicative(each)}
        for each in assessments
        for scale, answer in each.answers.items()
    ]
    figures = ["alpha", "people_alpha", "people", "indicative"]
    return _table(rows, [*NAMES, "scale", "n", "answer", "words", "findings", "reasons", *figures])


def reliability_table(assessments: Iterable[Assessment]) -> pd.DataFrame:
    rows = []
    for each in assessments:
        for scale, answer in each.answers.items():
            alpha, omega = answer.alpha, each.omegas[scale]
            counts = {"scale": scale, "n": alpha.cases, "items": len(each.sample.scales[scale])}
            note = _why_not(alpha) or (f"omega is {_why_not(omega)}" if omega.why_not else "")
            figures = _with_interval("alpha", alpha) | _with_interval("omega", omega)
            rows.append(_names(each.sample) | counts | figures | {"people_alpha": answer.people_alpha, "note": note})
    intervals = [f"{name}{end}" for name in ("alpha", "omega") for end in ("", "_low", "_high")]
    return _table(rows, [*NAMES, "scale", "n", "items", *intervals, "people_alpha", "note"])


def fit_table(assessments: Iterable[Assessment]) -> pd.DataFrame:
    rows = [
        _names(each.sample)
        | _fit(each.fit)
        | {"factors": len(each.sample.factors), "factors_found": each.parallel.retained}
        | {f"people_{name}": getattr(each.people_fit, name) for name in ("cfi", "rmsea", "srmr")}
        for each in assessments
    ]
    beside = ["factors", "factors_found", "people_cfi", "people_rmsea", "people_srmr"]
    table = _table(rows, [*NAMES, *_INDICES, *beside, "finding", "note"])
    return table.astype({"df": "Int64", "factors_found": "Int64"})


def invariance_table(assessments: Iterable[Assessment], splits: Iterable[Split]) -> pd.DataFrame:
    rows = [_step(each.sample, PEOPLE, step) for each in assessments for step in each.invariance]
    for split in splits:
        groups = {"group": ", ".join(group.group for group in split.compared)}
        rows += [_step(split.groups[0], split.by, step) | groups for step in split.invariance]
    changes = ["delta_cfi", "p", "rmsea_d", "holds"]
    return _table(rows, [*NAMES, "against", "level", *_INDICES, *changes, "finding", "note"]).astype({"df": "Int64"})


def congruence_table(assessments: Iterable[Assessment]) -> pd.DataFrame:
    rows = [
        _names(each.sample)
        | {"scale": scale, "against": each.people.name, "congruence": each.congruence(scale)}
        | {"indicative": _is_indicative(each)}
        for each in assessments
        if each.people
        for scale in each.sample.scales
    ]
    return _table(rows, [*NAMES, "scale", "against", "congruence", "indicative"])


def parallel_table(assessments: Iterable[Assessment]) -> pd.DataFrame:
    rows: list[Record] = []
    for each in assessments:
        found, names = each.parallel, _names(each.sample) | {"n": each.parallel.sample.n}
        if found.why_not:
            rows.append(names | {"note": found.why_not.text})
        for component, (eigenvalue, by_chance) in enumerate(zip(found.eigenvalues, found.by_chance, strict=True), 1):
            figures = {"component": component, "eigenvalue": eigenvalue, "by_chance": by_chance}
            rows.append(names | figures | {"retained": component <= (found.retained or 0), "note": ""})
    table = _table(rows, [*NAMES, "n", "component", "eigenvalue", "by_chance", "retained", "note"])
    return table.astype({"component": "Int64"})


def loading_table(assessments: Iterable[Assessment]) -> pd.DataFrame:
    rows = [row for each in assessments for row in _loadings(each)]
    named = [*NAMES, "scale", "item", "loading", "people_loading", "confirmatory"]
    return _table(rows, list(dict.fromkeys([*named, *(column for row in rows for column in row)])))


def trait_table(found: Iterable[Convergence]) -> pd.DataFrame:
    rows = [
        _pair(each.pair)
        | {"trait": each.pair.x.trait, "cross_trait_r": each.cross_trait_r, "margin": each.margin}
        | {"converges": each.converges, "discriminates": each.discriminates}
        for each in found
    ]
    return _table(rows, [*_PAIR, "trait", "cross_trait_r", "margin", "converges", "discriminates", "note"])


def correlation_table(pairs: Iterable[TraitPair]) -> pd.DataFrame:
    rows = [
        _pair(pair)
        | {"x_trait": pair.x.trait, "y_trait": pair.y.trait}
        | {"kind": "convergent" if pair.is_convergent else "discriminant"}
        for pair in pairs
    ]
    return _table(rows, [*_PAIR, "x_trait", "y_trait", "kind", "note"])


def _table(rows: Sequence[Record], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns)


def _names(sample: Sample) -> Record:
    values = sample.name, sample.model, sample.group, sample.instrument.id, sample.form, sample.mode, sample.scoring
    return dict(zip(NAMES, values, strict=True))


def _is_indicative(assessment: Assessment) -> bool:
    return assessment.people is not None and not assessment.people.same_items


def _why_not(estimate: Estimate) -> str:
    return NOT_ESTIMABLE + estimate.why_not.text if estimate.why_not else ""


def _with_interval(name: str, estimate: Estimate) -> Record:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _fit(fit: Fit) -> Record:
    why = {"finding": fit.why_not.code, "note": fit.why_not.text} if fit.why_not else {"finding": "", "note": ""}
    return {name: getattr(fit, name) for name in _INDICES} | why


def _step(sample: Sample, against: str, step: InvarianceStep) -> Record:
    changes = {"delta_cfi": step.delta_cfi, "p": step.p, "rmsea_d": step.rmsea_d, "holds": step.holds}
    return _names(sample) | {"against": against, "level": step.level} | _fit(step.fit) | changes


def _pair(pair: TraitPair) -> Record:
    names = {"population": pair.x.sample.name, "model": pair.x.sample.model, "x": pair.x.name, "y": pair.y.name}
    figures = {"n": pair.r.cases, "r": pair.r.value, "ci_low": pair.r.low, "ci_high": pair.r.high}
    return names | figures | {"note": _why_not(pair.r)}


def _loadings(assessment: Assessment) -> Iterator[Record]:
    sample, people, parallel = assessment.sample, assessment.people, assessment.parallel
    rotated = rotated_loadings(parallel)
    explored = {} if rotated is None else dict(zip(parallel.sample.items, rotated, strict=True))
    for factor, items in sample.factors.items():
        theirs = scale_loadings(people.moments.only(items)) if people else [math.nan] * len(items)
        for item, own, usual in zip(items, scale_loadings(sample.moments(items)), theirs, strict=True):
            yield (
                _names(sample)
                | {"scale": factor, "item": item, "loading": own, "people_loading": usual}
                | {"confirmatory": assessment.fit.loadings.get((item, factor), math.nan)}
                | {f"factor_{number}": value for number, value in enumerate(explored.get(item, ()), 1)}
            )
