"""The members' weights: by forward selection, and only as far as the folds agree on its gain."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Self

import numpy as np

from ..._boosting.auto import Size
from ..._core.types import Array, Floats, Ints
from ..._data.dataset import Dataset
from ..._data.held_out import Split
from ..._members.folds import tested_rows
from ..._members.weights import select_forward

# From some rows to the function that gives the loss of predictions for them.
Loss = Callable[[Dataset], Callable[[Floats], float]]

FEWEST_STEPS, N_STEPS = 3, 25
# How many times the loss is computed: in all, and outside the steps.
USUAL_LOSSES, OTHER_LOSSES = 200, 12
# A gain of t standard errors moves the weights 1 - d / t² of the way from the first member, as in
# James-Stein shrinkage. The doubt d is the first, plus the second over the informative rows.
DOUBT, DOUBT_OF_FEW_ROWS = 0.6, 150
# The standard error is taken over at least so many parts of the held-out rows.
LEAST_PARTS = 5
# A member with less is not worth its time in `predict`.
LEAST_WEIGHT = 0.02
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Weighing:
    """Chooses the weights of one fit, in fewer steps if the time is short."""

    data: Dataset
    splits: list[Split]
    score: Loss | None  # higher is better
    seconds_per_loss: float
    deadline: float

    @classmethod
    def of(cls, data: Dataset, splits: list[Split], score: Loss | None, deadline: float) -> Self:
        """It scores a constant, so that a scorer that does not suit y fails before the work."""
        data = replace(data, table=None)
        if not splits:
            return cls(data, splits, score, 0.0, deadline)
        rows, start = data.take(tested_rows(splits)), monotonic()
        if data.classes is None:
            constant = np.full(len(rows), data.targets.mean())
        else:
            constant = np.full((len(rows), len(data.classes)), 1 / len(data.classes))
        with warnings.catch_warnings(action="ignore"):
            (score or default_loss)(rows)(constant)
        return cls(data, splits, score, monotonic() - start, deadline)

    @property
    def seconds(self) -> float:
        return USUAL_LOSSES * self.seconds_per_loss

    def weigh(self, found: list[Floats]) -> tuple[Floats, dict[str, Floats]]:
        """From each member's out-of-fold predictions; also its losses, and then the ensemble's."""
        measures = {"out_of_fold_loss": default_loss, "out_of_fold_score": self.score}
        n_lines = 1 + max(len(found), 1)
        columns = {name: np.full(n_lines, np.nan) for name, own in measures.items() if own}
        if not found:
            return np.ones(1), columns
        outputs = np.array(found)
        # Boosting that was cut short may not have reached all folds.
        splits = [own for own in self.splits if not np.isnan(outputs[0, own.test]).any()]
        n_losses = (self.deadline - monotonic()) / max(self.seconds_per_loss, 1e-9) - OTHER_LOSSES
        n_steps = int(np.clip(n_losses / len(found), 0, N_STEPS))
        loss: Loss
        if self.score is None or n_steps < FEWEST_STEPS:
            loss, measures["out_of_fold_score"] = default_loss, None
        else:
            loss = partial(_negated, self.score)
        weights = choose_weights(outputs, self.data, splits, loss, max(n_steps, FEWEST_STEPS))
        rows = tested_rows(splits)
        each = [*outputs[:, rows], _mixed(outputs[:, rows], weights)]
        for name, measure in measures.items():
            if measure is not None:
                columns[name] = np.array(list(map(measure(self.data.take(rows)), each)))
        return weights, columns


def default_loss(rows: Dataset) -> Callable[[Floats], float]:
    """Log loss, or the mean squared error."""
    return partial(_mean_loss, rows.encoded_y, rows.weight)


def choose_weights(
    outputs: Floats, data: Dataset, splits: list[Split], loss: Loss, n_steps: int = N_STEPS
) -> Floats:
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

    weights, _ = select_forward(losses_with_one_more, n_steps)
    mixed, gains = _mixed(outputs, weights), []
    for part in _parts(splits):
        loss_of = loss(data.take(part))
        gains.append(loss_of(outputs[0, part]) - loss_of(mixed[part]))
    doubt = DOUBT + DOUBT_OF_FEW_ROWS / Size.of(data).n_informative
    weights = first + _trust(np.array(gains), doubt) * (weights - first)
    weights[weights < LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _negated(score: Loss, rows: Dataset) -> Callable[[Floats], float]:
    score_of = score(rows)
    return lambda outputs: -score_of(outputs)


def _mixed(outputs: Floats, weights: Array) -> Floats:
    return np.tensordot(weights, outputs, 1)


def _parts(splits: list[Split]) -> list[Ints]:
    """Related rows lie in one fold, so the folds' gains are independent where rows' are not."""
    n_each = math.ceil(LEAST_PARTS / len(splits))
    return [part for _, test in splits for part in np.array_split(test, n_each) if len(part)]


def _trust(gains: Floats, doubt: float) -> float:
    gains = gains[np.isfinite(gains)]  # a part may lack the class that a scorer needs
    if len(gains) < 2 or gains.mean() <= 0:
        return 0.0
    return max(0.0, 1 - doubt * float((gains / gains.mean()).var(ddof=1)) / len(gains))


def _mean_loss(y: Array, weight: Floats | None, outputs: Floats) -> float:
    if outputs.ndim == 1:
        return float(np.average((outputs - y) ** 2, weights=weight))
    of_true_class = outputs[np.arange(len(y)), y]
    return float(np.average(-np.log(of_true_class.clip(LEAST_PROBABILITY)), weights=weight))
