"""Chooses the members' weights by forward selection, and shrinks them towards boosting alone."""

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

# Takes some rows, and returns the function that computes the loss of predictions for those rows.
Loss = Callable[[Dataset], Callable[[Floats], float]]

FEWEST_STEPS, N_STEPS = 3, 25
# How often a search computes the loss: usually in all, and outside the steps of the selection.
USUAL_LOSSES, OTHER_LOSSES = 200, 12
# A gain of t standard errors moves the weights 1 - d / t² of the way from the first member, as in
# James-Stein shrinkage, where d = SHRINKAGE + SHRINKAGE_FOR_FEW_ROWS / informative rows.
SHRINKAGE, SHRINKAGE_FOR_FEW_ROWS = 0.6, 150
# The standard error is estimated from at least this many parts of the validation rows.
LEAST_PARTS = 5
# A member with a lower weight is not worth its time in `predict`.
LEAST_WEIGHT = 0.02
LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class WeightSearch:
    """Chooses the weights of one fit, in fewer steps if the time is short."""

    data: Dataset
    splits: list[Split]
    score: Loss | None  # the user's scorer, for which higher is better
    seconds_per_loss: float
    deadline: float

    @classmethod
    def of(cls, data: Dataset, splits: list[Split], score: Loss | None, deadline: float) -> Self:
        """Times the loss of a constant. So a scorer that does not suit y fails before any fit."""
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
    def expected_seconds(self) -> float:
        return USUAL_LOSSES * self.seconds_per_loss

    def run(self, out_of_fold: list[Floats]) -> tuple[Floats, dict[str, Floats]]:
        """The weights, and the leaderboard's columns, from each member's out-of-fold predictions.

        A column has an entry per member and a last one for the ensemble, or NaN if not measured.
        """
        titles = ["out_of_fold_loss", *(["out_of_fold_score"] if self.score else [])]
        columns = {title: np.full(max(len(out_of_fold), 1) + 1, np.nan) for title in titles}
        if not out_of_fold:  # there are no folds, and boosting is the only member
            return np.ones(1), columns

        outputs = np.array(out_of_fold)
        # Boosting that was cut short may not have reached all folds.
        splits = [split for split in self.splits if not np.isnan(outputs[0, split.test]).any()]
        n_steps = self._affordable_steps(len(outputs))
        score = self.score if n_steps >= FEWEST_STEPS else None  # too slow a scorer is not used
        loss = default_loss if score is None else partial(_negated, score)
        weights = choose_weights(outputs, self.data, splits, loss, max(n_steps, FEWEST_STEPS))

        rows = tested_rows(splits)
        lines = [*outputs[:, rows], _weighted_sum(outputs[:, rows], weights)]
        for title, measure in zip(titles, [default_loss, score], strict=False):
            if measure is not None:
                columns[title] = np.array(list(map(measure(self.data.take(rows)), lines)))
        return weights, columns

    def _affordable_steps(self, n_members: int) -> int:
        """Each step of the selection computes the loss once per member."""
        n_losses = (self.deadline - monotonic()) / max(self.seconds_per_loss, 1e-9) - OTHER_LOSSES
        return int(np.clip(n_losses / n_members, 0, N_STEPS))


def default_loss(rows: Dataset) -> Callable[[Floats], float]:
    """Log loss, or the mean squared error."""
    return partial(_mean_loss, rows.encoded_y, rows.weight)


def choose_weights(
    outputs: Floats, data: Dataset, splits: list[Split], loss: Loss, n_steps: int = N_STEPS
) -> Floats:
    """Forward selection, shrunk towards the first member unless the folds agree on the gain.

    `outputs` has each member's out-of-fold predictions for all rows, with boosting first.
    """
    first = np.eye(len(outputs))[0]
    if len(outputs) == 1:
        return first
    rows = tested_rows(splits)
    tested, loss_of = outputs[:, rows], loss(data.take(rows))

    def losses_with_one_more(chosen: list[int]) -> Floats:
        total = _weighted_sum(tested, np.bincount(chosen, minlength=len(tested)))
        losses = [loss_of((total + own) / (len(chosen) + 1)) for own in tested]
        return np.nan_to_num(losses, nan=np.inf)

    weights, _ = select_forward(losses_with_one_more, n_steps)
    mixed, gains = _weighted_sum(outputs, weights), []
    for part in _parts(splits):
        loss_of = loss(data.take(part))
        gains.append(loss_of(outputs[0, part]) - loss_of(mixed[part]))
    shrinkage = SHRINKAGE + SHRINKAGE_FOR_FEW_ROWS / Size.of(data).n_informative
    weights = first + _shrinkage_factor(np.array(gains), shrinkage) * (weights - first)
    weights[weights < LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _negated(score: Loss, rows: Dataset) -> Callable[[Floats], float]:
    score_of = score(rows)
    return lambda outputs: -score_of(outputs)


def _weighted_sum(outputs: Floats, weights: Array) -> Floats:
    return np.tensordot(weights, outputs, 1)


def _parts(splits: list[Split]) -> list[Ints]:
    """The validation sets, split further if they are fewer than `LEAST_PARTS`.

    Related rows lie in one fold, so the folds' gains are independent even if the rows are not.
    """
    n_each = math.ceil(LEAST_PARTS / len(splits))
    return [part for _, test in splits for part in np.array_split(test, n_each) if len(part)]


def _shrinkage_factor(gains: Floats, shrinkage: float) -> float:
    """1 - shrinkage / t², where t is the mean gain in standard errors, or 0 without a gain."""
    gains = gains[np.isfinite(gains)]  # a part may lack the class that a scorer needs
    if len(gains) < 2 or gains.mean() <= 0:
        return 0.0
    return max(0.0, 1 - shrinkage * float((gains / gains.mean()).var(ddof=1)) / len(gains))


def _mean_loss(y: Array, weight: Floats | None, outputs: Floats) -> float:
    if outputs.ndim == 1:
        return float(np.average((outputs - y) ** 2, weights=weight))
    of_true_class = outputs[np.arange(len(y)), y]
    return float(np.average(-np.log(of_true_class.clip(LEAST_PROBABILITY)), weights=weight))
