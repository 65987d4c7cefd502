"""A confirmatory fit of the published structure, with lavaan's indices, or the reason why there is none."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from psymeter.analysis.validity.likelihood import Level, Parameters, Solution, maximise
from psymeter.analysis.validity.moments import Moments, as_correlations, name_items
from psymeter.analysis.validity.structure import Factors, factor_items, pattern_of
from psymeter.core.scores import CAUTION, Finding

MAX_ITEMS = 300
_SINGULAR = 1e-8

# Why there is no fit.
TOO_FEW = "too_few_respondents"
TOO_MANY_ITEMS = "too_many_items"
CONSTANT = "constant_items"
SINGULAR = "singular"
UNIDENTIFIED = "unidentified"
NO_CONVERGENCE = "no_convergence"
IMPROPER = "improper"


@dataclass(frozen=True)
class Fit:
    """Where `why_not` is set, every figure is NaN: those of an improper solution would be quoted all the same."""

    n: int
    chisq: float = math.nan
    df: float = math.nan
    cfi: float = math.nan
    tli: float = math.nan
    rmsea: float = math.nan
    srmr: float = math.nan
    why_not: Finding | None = None
    # The first group's standardised loadings, by item and factor.
    loadings: Mapping[tuple[int, str], float] = field(default_factory=dict, repr=False)


def confirm(groups: Mapping[str, Moments], factors: Factors, level: Level = "configural") -> Fit:
    """Correlated factors in one group, or in several that share what `level` says. The names are for messages."""
    items = factor_items(factors)
    samples = {name: group.only(items) for name, group in groups.items()}
    n = sum(sample.n for sample in samples.values())

    def no_fit(why: Finding, group: str = "") -> Fit:
        where = f" ({group})" if group and len(samples) > 1 else ""
        lead = "Improper solution" if why.code == IMPROPER else "No fit"
        return Fit(n, why_not=Finding(why.code, why.verdict, f"{lead}{where}: {why.text}."))

    for name, sample in samples.items():
        if why := obstacle(sample):
            return no_fit(why, name)
    if min(map(len, factors.values())) < 2 or len(items) < 4:
        return no_fit(Finding(UNIDENTIFIED, CAUTION, "a test takes four items, and two for each factor"))
    solution = maximise(list(samples.values()), pattern_of(factors, items), level)
    for name, parameters in zip(samples, solution.parameters, strict=True):
        if why := _impropriety(parameters, factors, items):
            return no_fit(why, name)
    if not solution.converged:
        return no_fit(Finding(NO_CONVERGENCE, CAUTION, "the estimates did not converge"))
    if not solution.identified or not solution.df:
        return no_fit(Finding(UNIDENTIFIED, CAUTION, "the answers do not identify the model"))
    return _with_indices(solution, factors)


def obstacle(sample: Moments) -> Finding | None:
    """What keeps these covariances from any factor analysis. Its text is a clause."""
    size = len(sample.items)
    if size > MAX_ITEMS:
        return Finding(TOO_MANY_ITEMS, CAUTION, f"the limit is {MAX_ITEMS} items, and there are {size}")
    if sample.n <= size:
        text = f"too few respondents, as it takes more than the {size} items and {sample.n} answered them all"
        return Finding(TOO_FEW, CAUTION, text)
    if constant := sample.constant:
        return Finding(CONSTANT, CAUTION, f"{name_items(constant)} {'is' if len(constant) == 1 else 'are'} constant")
    values, vectors = np.linalg.eigh(sample.correlations)
    if values[0] < _SINGULAR:
        involved = np.abs(vectors[:, values < _SINGULAR]).max(axis=1) > 1e-4
        tied = name_items(np.array(sample.items)[involved].tolist())
        return Finding(SINGULAR, CAUTION, f"the covariances are singular, as {tied} determine one another")
    return None


def _impropriety(parameters: Parameters, factors: Factors, items: list[int]) -> Finding | None:
    names, covariances = list(factors), parameters.factor_covariances
    if negative := np.array(items)[parameters.residual_variances < 0].tolist():
        return Finding(IMPROPER, CAUTION, f"a negative residual variance for {name_items(negative)}")
    if np.diag(covariances).min() <= 0:
        return Finding(IMPROPER, CAUTION, f"a negative variance for {names[np.diag(covariances).argmin()]}")
    if np.linalg.eigvalsh(covariances)[0] >= 0:
        return None
    strengths = np.triu(np.abs(as_correlations(covariances)), 1)
    first, second = np.unravel_index(strengths.argmax(), strengths.shape)
    if strengths.max() > 1:
        return Finding(IMPROPER, CAUTION, f"{names[first]} and {names[second]} correlate beyond 1")
    return Finding(IMPROPER, CAUTION, "the factors' correlations are impossible together (not positive definite)")


def _with_indices(solution: Solution, factors: Factors) -> Fit:
    groups, chisq, df = solution.groups, solution.chisq, solution.df
    n, items = sum(group.n for group in groups), groups[0].items
    # The baseline has no correlations.
    base = sum(-group.n * np.linalg.slogdet(group.correlations)[1] for group in groups)
    base_df = len(groups) * len(items) * (len(items) - 1) / 2
    excess = max(chisq - df, 0)
    residuals = [_srmr(g, own, with_means=len(groups) > 1) for g, own in zip(groups, solution.parameters, strict=True)]
    first = solution.parameters[0]
    standardised = first.loadings / np.sqrt(np.diag(first.covariances))[:, None]
    return Fit(
        n=n,
        chisq=chisq,
        df=df,
        cfi=float(1 - excess / max(base - base_df, excess)) if excess else 1.0,
        tli=float((base / base_df - chisq / df) / (base / base_df - 1)),
        rmsea=math.sqrt(len(groups) * excess / (df * n)),
        srmr=float(np.average(residuals, weights=[group.n for group in groups])),
        loadings={
            (item, factor): float(standardised[items.index(item), column])
            for column, (factor, own) in enumerate(factors.items())
            for item in own
        },
    )


def _srmr(group: Moments, parameters: Parameters, *, with_means: bool) -> float:
    unit = group.deviations
    residuals = ((group.covariances - parameters.covariances) / np.outer(unit, unit))[np.tril_indices(len(unit))]
    if with_means:
        residuals = np.concatenate([residuals, (group.means - parameters.means) / unit])
    return float(np.sqrt((residuals**2).mean()))
