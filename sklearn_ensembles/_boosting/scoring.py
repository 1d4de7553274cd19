"""Runs a scikit-learn scorer on raw scores that are at hand, so that nothing is predicted again."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring

from .._core.types import Floats
from .._data.dataset import Dataset, signature_of
from .._data.rows import take_rows
from .._model.model import Model, NewRows
from ..losses._links import Link


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownScores(Model):
    """It stands in for a model in the making, on the held-out rows alone."""

    X: Any
    raw: Floats

    @property
    def n_stages(self) -> int:
        return 1

    def read(self, X: Any, owner: str) -> NewRows:
        if X is not self.X:
            raise ValueError("A scorer given as scoring can predict only the very X that it gets.")
        return NewRows(X, self.raw.shape[1])

    def scores(self, rows: NewRows, n_jobs: int | None) -> Floats:
        return self.raw.copy()


def scorer_on(estimator: Any, link: Link, held_out: Dataset) -> Callable[[Floats], float]:
    """For the estimator's `scoring`, which gets a copy of it that knows these rows' scores."""
    stand_in, scorer = copy(estimator), check_scoring(estimator, estimator.scoring)
    X = take_rows(held_out.X, held_out.rows)
    # As in a search, which knows nothing of class_weight.
    metadata = {} if (weight := held_out.sample_weight) is None else {"sample_weight": weight}

    def score(raw: Floats) -> float:
        stand_in._set_model(KnownScores(**signature_of(held_out), link=link, X=X, raw=raw))
        # The first rounds may predict one class only, which has no precision.
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            return float(scorer(stand_in, X, held_out.y, **metadata))

    return score
