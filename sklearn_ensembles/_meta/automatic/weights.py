"""The members' weights: by forward selection, and only as far as the folds agree on its gain."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ..._core.types import Array, Floats, Ints
from ..._data.dataset import Dataset
from ..._data.held_out import Split
from ..._members.folds import tested_rows
from ..._members.weights import select_forward

# From some rows to the function that gives the loss of predictions for them.
Loss = Callable[[Dataset], Callable[[Floats], float]]

N_STEPS = 25
# A gain of t standard errors moves the weights t² / (t² + DOUBT) of the way from the first member.
DOUBT = 2.0
# The standard error is taken over at least so many parts of the held-out rows.
LEAST_PARTS = 5
# A member with less is not worth its time in `predict`.
LEAST_WEIGHT = 0.02
LEAST_PROBABILITY = 1e-6


def default_loss(rows: Dataset) -> Callable[[Floats], float]:
    """Log loss, or the mean squared error."""
    return partial(_mean_loss, rows.encoded_y, rows.weight)


def choose_weights(outputs: Floats, data: Dataset, splits: list[Split], loss: Loss) -> Floats:
    """`outputs` has each member's out-of-fold predictions for all rows, with the safest first."""
    first = np.eye(len(outputs))[0]
    if len(outputs) == 1:
        return first
    rows = tested_rows(splits)
    tested, loss_of = outputs[:, rows], loss(data.take(rows))

    def losses_with_one_more(chosen: list[int]) -> Floats:
        total = _mixed(tested, np.bincount(chosen, minlength=len(tested)))
        losses = [loss_of((total + own) / (len(chosen) + 1)) for own in tested]
        return np.nan_to_num(losses, nan=np.inf)

    weights, _ = select_forward(losses_with_one_more, N_STEPS)
    mixed, gains = _mixed(outputs, weights), []
    for part in _parts(splits):
        loss_of = loss(data.take(part))
        gains.append(loss_of(outputs[0, part]) - loss_of(mixed[part]))
    weights = first + _trust(np.array(gains)) * (weights - first)
    weights[weights < LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _mixed(outputs: Floats, weights: Array) -> Floats:
    return np.tensordot(weights, outputs, 1)


def _parts(splits: list[Split]) -> list[Ints]:
    """Related rows lie in one fold, so the folds' gains are independent where rows' are not."""
    n_each = math.ceil(LEAST_PARTS / len(splits))
    return [part for _, test in splits for part in np.array_split(test, n_each) if len(part)]


def _trust(gains: Floats) -> float:
    gains = gains[np.isfinite(gains)]  # a part may lack the class that a scorer needs
    if len(gains) < 2 or gains.mean() <= 0:
        return 0.0
    return float(1 / (1 + DOUBT * (gains / gains.mean()).var(ddof=1) / len(gains)))


def _mean_loss(y: Array, weight: Floats | None, outputs: Floats) -> float:
    if outputs.ndim == 1:
        return float(np.average((outputs - y) ** 2, weights=weight))
    of_true_class = outputs[np.arange(len(y)), y]
    return float(np.average(-np.log(of_true_class.clip(LEAST_PROBABILITY)), weights=weight))
