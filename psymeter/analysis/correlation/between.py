"""Do models that are higher on one measure tend to be higher on another? Each model is one case."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from psymeter.analysis.correlation.coefficients import (
    Method,
    coefficient,
    interval,
    is_constant,
    settle,
    standardise,
    without_each,
)
from psymeter.analysis.correlation.pairs import (
    DESCRIPTIVE,
    MIN_MODELS,
    MIN_POINTS,
    NOT_ESTIMABLE,
    TESTED,
    Pair,
    Row,
    pair_table,
)
from psymeter.analysis.correlation.significance import Sample
from psymeter.core.text import count

LEFT_OUT_COLUMNS = ["r_without_low", "r_without_high", "most_influential"]


def between_models(points: pd.DataFrame, pairs: Sequence[Pair], *, method: Method = "spearman") -> pd.DataFrame:
    """A row for each pair. `points` has a row for each model and a column for each measure, NaN where it has none."""
    rows, samples = [], {}
    for position, (pair, _, values) in enumerate(_complete_cases(points, pairs)):
        n = len(values[0])
        row = pair._asdict() | {"n": n, "method": method}
        if obstacle := _obstacle(pair[:2], values, MIN_POINTS):
            rows.append(row | {"status": NOT_ESTIMABLE, "note": obstacle})
            continue
        x, y = (standardise(column, method) for column in values)
        rows.append(row | _estimate(coefficient(x, y), n, method))
        if n >= MIN_MODELS:
            samples[position] = Sample(x, y, (n,))
    return pair_table(rows, samples)


def partial(
    points: pd.DataFrame, pairs: Sequence[Pair], covariates: Sequence[str], *, method: Method = "spearman"
) -> pd.DataFrame:
    """The same with covariates held constant. Each costs one case, and p comes from Student's t."""
    rows = []
    for pair, _, values in _complete_cases(points, pairs, covariates):
        n = len(values[0])
        row = pair._asdict() | {"n": n, "method": f"partial {method}", "covariate": ", ".join(covariates)}
        obstacle = _obstacle([*pair[:2], *covariates], values, MIN_POINTS + len(covariates))
        rows.append(row | ({"status": NOT_ESTIMABLE, "note": obstacle} if obstacle else _partial(values, method)))
    return pair_table(rows, {}, extra=["covariate"])


def leave_one_out(points: pd.DataFrame, pairs: Sequence[Pair], *, method: Method = "spearman") -> pd.DataFrame:
    """A row for each pair and model, with the correlation among the other models."""
    rows = [
        (pair.x, pair.y, model, len(models) - 1, r)
        for pair, models, values in _complete_cases(points, pairs)
        if not _obstacle(pair[:2], values, MIN_MODELS)
        for model, r in zip(models, without_each(values[0], values[1], method), strict=True)
    ]
    return pd.DataFrame(rows, columns=["x", "y", "left_out", "n", "r"]).astype({"n": int, "r": float})


def with_influence(table: pd.DataFrame, left_out: pd.DataFrame) -> pd.DataFrame:
    """`table` with the range of r over the models left out, and the model that moves it most."""
    moved = left_out.merge(table[["x", "y", "r"]], on=["x", "y"], suffixes=("", "_all"))
    # Where the rest are constant, the whole correlation hangs on that model.
    moved["shift"] = (moved["r"] - moved["r_all"]).abs().round(12).fillna(math.inf)
    groups = moved.sort_values("shift", ascending=False, kind="stable").groupby(["x", "y"])
    summary = groups.agg(
        r_without_low=("r", "min"), r_without_high=("r", "max"), most_influential=("left_out", "first")
    )
    return table.merge(summary.reset_index(), on=["x", "y"], how="left").fillna({"most_influential": ""})


def _complete_cases(
    points: pd.DataFrame, pairs: Sequence[Pair], covariates: Sequence[str] = ()
) -> Iterator[tuple[Pair, np.ndarray, list[np.ndarray]]]:
    columns = {name: values.to_numpy() for name, values in settle(points).items()}
    models = points.index.to_numpy()
    for pair in pairs:
        values = [columns[name] for name in (pair.x, pair.y, *covariates)]
        known = np.isfinite(values).all(axis=0)
        yield pair, models[known], [column[known] for column in values]


def _obstacle(names: Sequence[str], values: Sequence[np.ndarray], needed: int) -> str:
    if len(values[0]) < needed:
        return f"{count(len(values[0]), 'model')} with these measures"
    constant = [name for name, column in zip(names, values, strict=True) if is_constant(column)]
    return f"{constant[0]} is the same for every model" if constant else ""


def _estimate(r: float, cases: int, method: Method) -> Row:
    if cases < MIN_MODELS:
        return {"r": r, "status": DESCRIPTIVE, "note": "too few models for inference"}
    low, high = interval(r, cases, method)
    note = "a perfect line has no interval" if math.isnan(low) else ""
    return {"r": r, "ci_low": low, "ci_high": high, "status": TESTED, "note": note}


def _partial(values: Sequence[np.ndarray], method: Method) -> Row:
    import pingouin

    x, y, *held = (standardise(column, method) for column in values)
    if any(_rank([*held, column]) <= len(held) for column in (x, y)):
        return {"status": NOT_ESTIMABLE, "note": "the covariates leave no variation of their own or of a measure"}
    cases = len(x) - len(held)
    if _rank([*held, x, y]) < len(held) + 2:
        # pingouin inverts the covariance matrix, which gives the wrong sign when the residuals agree perfectly.
        r, p = math.copysign(1.0, np.linalg.lstsq(np.transpose([*held, x]), y, rcond=None)[0][-1]), 0.0
    else:
        data = pd.DataFrame(np.transpose([x, y, *held])).add_prefix("v")
        with warnings.catch_warnings(action="ignore"):  # its own interval, which is not used, divides by cases - 3
            result = pingouin.partial_corr(data, "v0", "v1", covar=list(data.columns[2:]))
        r, p = float(result["r"].iloc[0]), float(result["p_val"].iloc[0])
    if cases < MIN_MODELS:
        return _estimate(r, cases, method)
    # t runs to p = 0 at r = ±1, and no ordering of so few cases is rarer than 2 in cases!.
    return _estimate(r, cases, method) | {"p": max(p, 2 / math.factorial(cases)), "p_method": "t"}


def _rank(columns: Sequence[np.ndarray]) -> int:
    return int(np.linalg.matrix_rank(np.array(columns), tol=1e-6))
