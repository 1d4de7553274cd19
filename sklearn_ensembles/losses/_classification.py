"""The built-in losses for classification. Their y holds 0 and 1."""

import numpy as np

from .._core.losses import Kernel
from .._core.quantiles import leaf_quantiles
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
        """The smallest step that minimises the loss.

        Its slope starts at minus the weight of the positives, and rises by each row's weight at
        the step that puts that row on its margin. So the minimum is a quantile of those steps.
        """
        y = rows.y[leaves.output]
        levels = leaves.sum(y, rows.weight) / leaves.sum(np.ones_like(y), rows.weight)
        to_margin = 2 * y - 1 - rows.raw[leaves.output]
        best = leaf_quantiles(to_margin, rows.weight, leaves.of_row, levels, leaves.n_threads)
        return np.clip(0.0, *best)
