"""The built-in losses for classification. Their y holds 0 and 1."""

import numpy as np

from .._core.boosting.losses import Kernel
from .._core.boosting.quantiles import leaf_quantiles
from .._utils.types import Floats
from ._links import HALF_LOGIT, LOGIT, MARGIN, SOFTMAX
from ._objective import CompiledObjective, Leaves, Objective, Rows

NAMES = ("log_loss", "exponential", "hinge")

# A Newton step divides by the hessian, which vanishes where the model is sure.
MAX_LOG_ODDS_STEP = 10.0


def classification_objective(name: str, n_classes: int) -> Objective:
    if name == "hinge":
        return Hinge()
    if name == "log_loss":
        return Logistic() if n_classes == 2 else Softmax()
    if n_classes > 2:
        raise ValueError(
            f"loss='exponential' is for two classes, but y has {n_classes}. Use loss='log_loss'."
        )
    return Exponential()


class Logistic(CompiledObjective):
    kernel = Kernel.LOGISTIC
    link = LOGIT
    max_step = MAX_LOG_ODDS_STEP


class Softmax(CompiledObjective):
    kernel = Kernel.SOFTMAX
    link = SOFTMAX
    max_step = MAX_LOG_ODDS_STEP


class Exponential(CompiledObjective):
    kernel = Kernel.EXPONENTIAL
    link = HALF_LOGIT


class Hinge(CompiledObjective):
    """With more than two classes, each is scored against the rest."""

    kernel = Kernel.HINGE
    link = MARGIN
    needs_line_search = True

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        return np.sign(super().baseline(y, weight))

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        """The smallest steps that minimise the loss, unless they are stuck at its kinks.

        Rows pile up on their margins, where no leaf can move without loss, and then every round
        would be the same. A plain gradient step, where it goes further, gets them moving again.
        """
        y, raw = rows.y[leaves.output], rows.raw[leaves.output]
        sign, leaf_weight = 2 * y - 1, leaves.sum(np.ones_like(y), rows.weight)
        # The slope starts at minus the weight of the positives, and rises by each row's weight at
        # the step that puts that row on its margin. So the minimum is a quantile of those steps.
        levels = leaves.sum(y, rows.weight) / leaf_weight
        best = leaf_quantiles(sign - raw, rows.weight, leaves.of_row, levels, leaves.n_threads)
        exact = np.clip(0.0, *best)
        pull = leaves.sum(sign * np.clip(1 - sign * raw, 0, 1), rows.weight)
        plain = pull / leaf_weight
        return exact if (pull * exact).sum() >= (pull * plain).sum() else plain
