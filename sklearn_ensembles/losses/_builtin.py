"""The built-in losses. For classes, their y holds 0 and 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.boosting.losses import Kernel, evaluate
from .._core.boosting.quantiles import leaf_quantiles
from .._core.types import Array, Floats
from .._data.targets import one_class_error
from ._custom import CustomObjective
from ._links import HalfLogitLink, LogitLink, LogLink, MarginLink, SoftmaxLink
from ._objective import CompiledObjective, Leaves, Objective, Rows

# A Newton step divides by the hessian, which vanishes where the model is sure.
MAX_LOG_ODDS_STEP = 10.0


class Logistic(CompiledObjective):
    kernel = Kernel.LOGISTIC
    link = LogitLink()
    max_step = MAX_LOG_ODDS_STEP

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        return cls() if n_classes == 2 else Softmax()


class Softmax(CompiledObjective):
    kernel = Kernel.SOFTMAX
    link = SoftmaxLink()
    can_share_trees = True
    max_step = MAX_LOG_ODDS_STEP


class Exponential(CompiledObjective):
    kernel = Kernel.EXPONENTIAL
    link = HalfLogitLink()
    is_multiclass = False

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        if n_classes > 2:
            raise ValueError(
                f"loss='exponential' is for two classes, but y has {n_classes}. Use "
                "loss='log_loss'."
            )
        return cls()


class Hinge(CompiledObjective):
    """With more than two classes, each is scored against the rest."""

    kernel = Kernel.HINGE
    link = MarginLink()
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


class Squared(CompiledObjective):
    kernel = Kernel.SQUARED
    curve_scale = 2.0


class Quantile(CompiledObjective):
    kernel = Kernel.PINBALL
    needs_line_search = True

    def __init__(self, level: float) -> None:
        self.parameter = level

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        return cls(parameters["alpha"])

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        rows = Rows(y, np.zeros_like(y), weight)
        return np.concatenate(
            [self.line_search(rows, Leaves.single(rows, k)) for k in range(len(y))]
        )

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        residuals = rows.y[leaves.output] - rows.raw[leaves.output]
        return quantiles(residuals, rows.weight, leaves, self.parameter)


class Absolute(Quantile):
    curve_scale = 2.0

    def __init__(self) -> None:
        super().__init__(0.5)

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        return cls()


class Huber(Quantile):
    """Squared up to delta and absolute beyond it. Delta follows the residuals (Friedman, 2001)."""

    def __init__(self, delta_level: float) -> None:
        super().__init__(0.5)
        self.delta_level = delta_level
        self.deltas = np.empty(0)  # per output, as of the last gradients

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        if gradient_pairs is None:
            # A shrinking delta would pass for progress, so held-out rows get the absolute error.
            super().evaluate(rows, losses, None, n_threads)
            losses *= 2
        else:
            self.deltas = np.array(
                [self._delta(size, rows.weight) for size in abs(rows.y - rows.raw)]
            )
            evaluate(Kernel.HUBER, self.deltas, *rows[:3], losses, gradient_pairs, n_threads)

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        return Absolute().baseline(y, weight)

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        """The median, and one step from there towards the Huber estimate."""
        medians, delta = super().line_search(rows, leaves), self.deltas[leaves.output]
        deviations = rows.y[leaves.output] - rows.raw[leaves.output] - medians[leaves.of_row]
        totals = leaves.sum(np.clip(deviations, -delta, delta), rows.weight)
        return medians + totals / leaves.sum(np.ones_like(deviations), rows.weight)

    def _delta(self, sizes: Floats, weight: Floats | None) -> float:
        # Exact zeros are left out: if they were most rows, delta and all gradients would vanish.
        if not sizes.any():
            return 0.0
        inexact = Leaves(np.where(sizes > 0, 0, -1), 1, 0)
        return quantiles(sizes, weight, inexact, self.delta_level)[0]


class Tweedie(CompiledObjective):
    """Half the deviance, for powers from 1 (Poisson) to 2 (gamma)."""

    link = LogLink()
    max_step = 3.0
    curve_scale = 2.0

    def __init__(self, name: str, power: float) -> None:
        self.name, self.parameter = name, power
        self.kernel = {1.0: Kernel.POISSON, 2.0: Kernel.GAMMA}.get(power, Kernel.TWEEDIE)

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        name = parameters["loss"]
        return cls(name, {"poisson": 1.0, "gamma": 2.0}.get(name, parameters["power"]))

    def hessian_unit(self, y: Floats, weight: Floats | None) -> float:
        return float(np.average(y, axis=1, weights=weight).min() ** (2 - self.parameter))

    def check_targets(self, y: Floats, name: str) -> None:
        needs_positive = self.kernel == Kernel.GAMMA
        if y.min() < 0 or (needs_positive and y.min() == 0) or not y.any(axis=1).all():
            need = "positive" if needs_positive else "non-negative and not all zero"
            raise ValueError(
                f"loss={self.name!r} needs {name} to be {need}, but its least value is "
                f"{y.min():g}. Choose another loss, or drop those rows."
            )


def quantiles(values: Floats, weight: Floats | None, leaves: Leaves, level: float) -> Floats:
    levels = np.full(leaves.n_leaves, level)
    lowest, highest = leaf_quantiles(values, weight, leaves.of_row, levels, leaves.n_threads)
    # A level within rounding of 0 or 1 leaves one end open.
    lowest = np.where(np.isinf(lowest), highest, lowest)
    return lowest / 2 + np.where(np.isinf(highest), lowest, highest) / 2


CLASSIFICATION_LOSSES: dict[str, type[Objective]] = {
    "log_loss": Logistic,
    "exponential": Exponential,
    "hinge": Hinge,
}
REGRESSION_LOSSES: dict[str, type[Objective]] = {
    "squared_error": Squared,
    "absolute_error": Absolute,
    "huber": Huber,
    "quantile": Quantile,
    "poisson": Tweedie,
    "gamma": Tweedie,
    "tweedie": Tweedie,
}


def objective_class(loss: Any) -> type[Objective]:
    """For what a `loss` parameter can do, before any fit. Any other value counts as a `Loss`."""
    built_in = CLASSIFICATION_LOSSES | REGRESSION_LOSSES
    return built_in.get(loss, CustomObjective) if isinstance(loss, str) else CustomObjective


def make_objective(parameters: Mapping[str, Any], classes: Array | None) -> Objective:
    if classes is not None and len(classes) < 2:
        raise one_class_error(classes)
    loss, n_classes = parameters["loss"], 0 if classes is None else len(classes)
    if isinstance(loss, str):
        return objective_class(loss).of(parameters, n_classes)
    return CustomObjective(loss, (Logistic if n_classes else Squared).of(parameters, n_classes))
