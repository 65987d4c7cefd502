"""Each model's mean on each measure, taken over the same subjects on both sides of a pair."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from psymeter.analysis.correlation.coefficients import settle


class ModelMeans:
    """`values` has a column for each measure and a row for each model, or each model and subject. NaN is no value.

    Two measures are matched on the subjects that have both. A model with no such subject keeps all of each, as it must
    beside an outcome that is known only for the model, unless `studies` puts the two measures in one study.
    """

    def __init__(
        self, values: pd.DataFrame, *, weights: pd.DataFrame | None = None, studies: Mapping[str, str] | None = None
    ) -> None:
        self._model_of, self._models = pd.factorize(values.index.get_level_values(0))
        self._studies = studies or {}
        self._known = {name: np.isfinite(own.to_numpy(float)) for name, own in values.items()}
        self._values = {name: np.nan_to_num(own.to_numpy(float)) for name, own in values.items()}
        self._weights = {name: 1.0 if weights is None else weights[name].fillna(0).to_numpy() for name in values}
        self._whole = {name: self._mean(name, known) for name, known in self._known.items()}

    def __len__(self) -> int:
        return len(self._models)

    def of(self, names: Sequence[str]) -> tuple[np.ndarray, list[np.ndarray]]:
        """The models that have all of these measures, and their means on each."""
        subjects = self._matched(names)
        means = [self._whole[n] if subjects[n] is self._known[n] else self._mean(n, subjects[n]) for n in names]
        complete = np.isfinite(means).all(axis=0)
        return self._models.to_numpy()[complete], [column[complete] for column in means]

    def table(self, sets: Iterable[Sequence[str]]) -> pd.DataFrame:
        """A row for each model, with each measure's mean over the subjects that count in any of these sets."""
        used: dict[str, np.ndarray] = {}
        for names in sets:
            used |= {name: own | used.get(name, False) for name, own in self._matched(names).items()}
        means = {name: self._mean(name, subjects) for name, subjects in used.items()}
        return pd.DataFrame(means, index=self._models.rename("model")).dropna(how="all")

    def narrowed(self, names: Sequence[str]) -> list[str]:
        """The models of which a subject is left out, for lack of one of these measures that another subject has."""
        subjects = self._matched(names)
        if all(subjects[name] is self._known[name] for name in names):
            return []
        lost = np.any([self._known[name] & ~subjects[name] for name in names], axis=0)
        has_all = np.all([self._any(self._known[name]) for name in names], axis=0)
        return list(self._models[self._any(lost) & has_all])

    def _matched(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        subjects = {name: self._known[name] for name in names}
        if len(self._models) == len(self._model_of):
            return subjects
        for name, other in permutations(names, 2):
            counts = self._known[other]
            if name not in self._studies or self._studies[name] != self._studies.get(other):
                counts = counts | ~self._any(self._known[name] & counts)[self._model_of]
            if (subjects[name] & ~counts).any():
                subjects[name] = subjects[name] & counts
        return subjects

    def _any(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self._model_of, rows, len(self._models)) > 0

    def _mean(self, name: str, subjects: np.ndarray) -> np.ndarray:
        weights = self._weights[name] * subjects
        totals = np.bincount(self._model_of, weights * self._values[name], len(self._models))
        with np.errstate(invalid="ignore"):
            return settle(totals / np.bincount(self._model_of, weights, len(self._models)))
