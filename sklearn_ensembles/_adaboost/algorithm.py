"""The loop that SAMME (Zhu et al., 2009) and AdaBoost.R2 (Drucker, 1997) share.

Each round fits a member, measures its weighted error E from a loss between 0 and 1 per row, gives
it the weight log((1 - E) / E) + log(n_classes - 1), and raises the weights of the rows it missed.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._core.draws import derive_seed
from .._core.types import Array, Floats

# An error this close to 0, or to the error of guessing, counts as equal to it.
TOLERANCE = 1e-12
# Rows never lose all their weight, so that every leaf has some.
LEAST_WEIGHT = 1e-130


class WeakLearner(Protocol):
    def fit(self, weight: Floats, resample: bool, seed: int) -> tuple[Any, Array]:
        """A member, and its predictions for all the training rows."""

    def predict_validation(self, member: Any) -> Array: ...


class Round(NamedTuple):
    member: Any
    weight: float
    error: float
    is_last: bool = False


class WeightUpdate(NamedTuple):
    loss: str  # "miss" for classes, or a regression loss
    n_classes: int  # 2 for regression, whose error must also stay below a half
    learning_rate: float
    resample: bool = False
    # Whether an exact member may only have memorised its rows. If so, boosting resamples.
    may_have_memorised: Callable[[Any], bool] = lambda member: False

    def row_losses(self, predicted: Array, y: Array) -> Floats:
        if self.loss == "miss":
            return (predicted != y).astype(np.float64)
        distance = abs(predicted - y)
        if distance.max() <= TOLERANCE * np.ptp(y):
            return np.zeros(len(y))
        distance /= distance.max()
        if self.loss == "exponential":
            return -np.expm1(-distance)
        return distance**2 if self.loss == "square" else distance

    def member_weight(self, error: float) -> float:
        error = min(max(error, TOLERANCE), 1 - TOLERANCE)
        return self.learning_rate * math.log((1 - error) / error * (self.n_classes - 1))

    def reweigh(self, weight: Floats, losses: Floats, member_weight: float) -> Floats:
        """Times exp(member_weight * losses), scaled so that no learning rate can overflow."""
        if self.loss == "miss":  # two factors serve all rows
            raised = losses if member_weight > 0 else 1 - losses
            factors = np.maximum(raised, math.exp(-abs(member_weight)))
        else:
            factors = np.exp(member_weight * (losses - losses.max()))
        factors *= weight
        return _with_mean_one(factors)


def adaboost_rounds(
    learner: WeakLearner, update: WeightUpdate, y: Array, weight: Floats | None, seed: int
) -> Iterator[Round]:
    """One round after another, until a member is perfect or useless."""
    weight = np.ones(len(y)) if weight is None else _with_mean_one(weight.copy())
    chance, total, resample = 1 - 1 / update.n_classes, 0.0, update.resample
    can_be_inverted = update.loss == "miss" and update.n_classes == 2
    while True:
        seed = derive_seed(seed, 0)
        member, predicted = learner.fit(weight, resample, derive_seed(seed, 1))
        losses = update.row_losses(predicted, y)
        is_perfect = losses.max() == 0
        is_exact = is_perfect if update.loss == "miss" else np.mean(losses < TOLERANCE) > 0.9
        if is_exact and not resample and update.may_have_memorised(member):
            resample = True
            continue
        error = float(np.einsum("i,i", weight, losses)) / len(y)
        member_weight = update.member_weight(error)

        if is_perfect or (can_be_inverted and error > 0.5 and losses.all()):
            # A perfect member, or its opposite, must outvote all before it.
            yield Round(member, member_weight + math.copysign(total, member_weight), error, True)
            return
        if abs(error - chance) <= TOLERANCE or (error > chance and not can_be_inverted):
            if total == 0:
                yield _only_member(member, error, update, chance)
            return
        yield Round(member, member_weight, error)
        total += abs(member_weight)
        weight = update.reweigh(weight, losses, member_weight)


def _with_mean_one(weight: Floats) -> Floats:
    weight *= 1 / weight.mean()
    return np.maximum(weight, LEAST_WEIGHT, out=weight)


def _only_member(member: Any, error: float, update: WeightUpdate, chance: float) -> Round:
    if update.loss == "miss" and error > chance + TOLERANCE:
        raise ValueError(
            f"The first member is worse than random guessing (error {error:.3f}), so nothing can "
            "be boosted. Choose a stronger estimator."
        )
    return Round(member, TOLERANCE, error, True)
