"""Runs a scikit-learn scorer on raw scores that are at hand, so that nothing is predicted again."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring, get_scorer_names

from .._core.types import Floats
from .._data.dataset import Dataset, signature_of
from .._data.rows import take_rows
from .._model.model import Model, NewRows
from .._runtime.parameters import Allowed
from ..losses._links import Link

SCORER = [
    Allowed("a scorer's name", lambda name: isinstance(name, str) and name in get_scorer_names()),
    Allowed("a scorer", callable),
]


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownScores(Model):
    """Stands in for the unfinished model. It can predict only the validation rows."""

    X: Any
    raw: Floats

    @property
    def n_stages(self) -> int:
        return 1

    def read(self, X: Any, owner: str) -> NewRows:
        if X is not self.X:
            raise ValueError(
                "A scorer given as scoring must predict on the X that it receives, unchanged. "
                "Select rows from the predictions instead of from X."
            )
        return NewRows(X, self.raw.shape[1])

    def scores(self, rows: NewRows, n_jobs: int | None) -> Floats:
        return self.raw.copy()


def scorer_on(estimator: Any, link: Link, held_out: Dataset) -> Callable[[Floats], float]:
    """A function that applies the estimator's `scoring` to raw scores of the validation rows."""
    if isinstance(estimator.scoring, str) and estimator.scoring in AREAS and _is_binary(held_out):
        return partial(_area, AREAS[estimator.scoring], held_out)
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


def _average_precision(true_positives: Floats, false_positives: Floats) -> float:
    precision = true_positives / np.maximum(true_positives + false_positives, 1e-300)
    return (np.diff(true_positives, prepend=0) * precision).sum() / true_positives[-1]


def _roc_auc(true_positives: Floats, false_positives: Floats) -> float:
    area = np.trapezoid(np.append(0, true_positives), np.append(0, false_positives))
    return area / (true_positives[-1] * false_positives[-1])


# The usual scorers of rare events. scikit-learn's checks of their input cost more than a round.
AREAS = {"average_precision": _average_precision, "roc_auc": _roc_auc}


def _is_binary(data: Dataset) -> bool:
    """Whether y is one column, with both 0 and 1."""
    classes = [own.tolist() for own in data.classes_by_output]
    return classes == [[0, 1]] and 0 < data.targets.sum() < len(data)


def _area(under: Callable[[Floats, Floats], float], data: Dataset, raw: Floats) -> float:
    order, y = (-raw[0]).argsort(), data.targets[0]
    ends_a_tie = np.diff(raw[0, order], append=-np.inf) != 0
    weight = 1.0 if data.sample_weight is None else data.sample_weight
    return float(under(*((weight * own)[order].cumsum()[ends_a_tie] for own in (y, 1 - y))))
