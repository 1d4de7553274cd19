"""The `init` estimator, whose predictions the trees go on to correct."""

from typing import Any

import numpy as np

from .._input.dataset import Dataset
from .._members.fitting import Task, fit_member
from .._members.member import Member
from .._members.rows import take_rows
from .._members.seeds import SEED_LIMIT
from .._utils.types import Array, Floats
from ..losses._links import MARGIN, Link


def fit_initial(init: Any, data: Dataset, classes: Array | None, key: int) -> Member:
    task = Task("init", init, seed=key % SEED_LIMIT, weight=data.weight)
    return fit_member(task, take_rows(data.X, data.rows), data.y, classes)


def initial_scores(init: Member, X: Any, link: Link, classes: Array | None) -> Floats:
    """Its predictions as raw scores, with shape (n_outputs, n_rows)."""
    has_probabilities = hasattr(init.estimator, "predict_proba")
    if classes is None:
        scores = link.to_raw(np.atleast_2d(init.values(X).T))
    elif hasattr(init.estimator, "decision_function") and (link is MARGIN or not has_probabilities):
        scores = np.atleast_2d(init.margins(X, classes).T)
    elif has_probabilities:
        probabilities = init.probabilities(X, classes).T
        scores = link.to_raw(probabilities[1:] if len(classes) == 2 else probabilities)
    else:
        raise ValueError("A classifier's init needs predict_proba or decision_function.")
    if not np.isfinite(scores).all():
        raise ValueError("The init estimator predicts values that are not finite. Choose another.")
    return scores
