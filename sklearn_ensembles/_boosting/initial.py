"""The `init` estimator, whose predictions the trees go on to correct."""

from typing import Any

import numpy as np

from .._input.dataset import Dataset
from .._members.fitting import Task, fit_member
from .._members.member import Member
from .._members.rows import take_rows
from .._members.seeds import SEED_LIMIT
from .._utils.types import Array, Floats
from ..losses._links import LOG, MARGIN, Link

# Under a log link, this share of the mean target stands in for a prediction that is not positive.
LEAST_SHARE_OF_MEAN = 0.05


def fit_initial(init: Any, data: Dataset, classes: Array | None, key: int) -> dict[str, Any]:
    """As plain data, which a model can be saved with."""
    task = Task("init", init, seed=key % SEED_LIMIT, weight=data.weight)
    member = fit_member(task, take_rows(data.X, data.rows), data.y, classes)
    return {"member": vars(member), "mean": np.average(data.targets, 1, data.weight, keepdims=True)}


def initial_scores(fitted: dict[str, Any], X: Any, link: Link, classes: Array | None) -> Floats:
    """Its predictions as raw scores, with shape (n_outputs, n_rows)."""
    init = Member(**fitted["member"])
    has_probabilities = hasattr(init.estimator, "predict_proba")
    if classes is None:
        values = np.atleast_2d(init.values(X).T)
        if link is LOG:
            values = np.where(values > 0, values, LEAST_SHARE_OF_MEAN * fitted["mean"])
        scores = link.to_raw(values)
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
