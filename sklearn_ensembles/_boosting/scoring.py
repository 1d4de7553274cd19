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
    if isinstance(estimator.scoring, str) and estimator.scoring in AREAS and _has_events(held_out):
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


def _average_precision(hits: Floats, false_alarms: Floats) -> float:
    precision = hits / np.maximum(hits + false_alarms, 1e-300)
    return (np.diff(hits, prepend=0) * precision).sum() / hits[-1]


def _roc_auc(hits: Floats, false_alarms: Floats) -> float:
    area = np.trapezoid(np.append(0, hits), np.append(0, false_alarms))
    return area / (hits[-1] * false_alarms[-1])


# The usual scorers of rare events. scikit-learn's checks of their input cost more than a round.
AREAS = {"average_precision": _average_precision, "roc_auc": _roc_auc}


def _has_events(data: Dataset) -> bool:
    """Whether y is one column, with both 0 and 1."""
    classes = [own.tolist() for own in data.classes_by_output]
    return classes == [[0, 1]] and 0 < data.targets.sum() < len(data)


def _area(under: Callable[[Floats, Floats], float], data: Dataset, raw: Floats) -> float:
    order, y = (-raw[0]).argsort(), data.targets[0]
    ends_a_tie = np.diff(raw[0, order], append=-np.inf) != 0
    weight = 1.0 if data.sample_weight is None else data.sample_weight
    return float(under(*((weight * own)[order].cumsum()[ends_a_tie] for own in (y, 1 - y))))
