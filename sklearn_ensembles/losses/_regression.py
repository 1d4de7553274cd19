"""The built-in losses for regression."""

import numpy as np

from .._core.boosting.losses import Kernel, evaluate
from .._core.boosting.quantiles import leaf_quantiles
from .._utils.types import Floats
from ._links import LOG
from ._objective import CompiledObjective, Leaves, Objective, Rows

NAMES = ("squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie")


def regression_objective(name: str, alpha: float, power: float) -> Objective:
    if name == "squared_error":
        return Squared()
    if name == "absolute_error":
        return Absolute()
    if name == "huber":
        return Huber(alpha)
    if name == "quantile":
        return Quantile(alpha)
    return Tweedie(name, {"poisson": 1.0, "gamma": 2.0}.get(name, power))


class Squared(CompiledObjective):
    kernel = Kernel.SQUARED
    curve_scale = 2.0


class Quantile(CompiledObjective):
    kernel = Kernel.PINBALL
    needs_line_search = True

    def __init__(self, level: float) -> None:
        self.parameter = level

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


class Huber(Quantile):
    """Squared up to delta and absolute beyond it. Delta follows the residuals (Friedman, 2001)."""

    def __init__(self, delta_level: float) -> None:
        super().__init__(0.5)
        self.delta_level = delta_level
        self.deltas = np.empty(0)  # per output, as of the last gradients

    def evaluate(self, rows: Rows, losses: Floats, pairs: Floats | None, n_threads: int) -> None:
        if pairs is None:
            # A shrinking delta would pass for progress, so held-out rows get the absolute error.
            super().evaluate(rows, losses, None, n_threads)
            losses *= 2
        else:
            self.deltas = np.array(
                [self._delta(size, rows.weight) for size in abs(rows.y - rows.raw)]
            )
            evaluate(Kernel.HUBER, self.deltas, *rows, losses, pairs, n_threads)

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

    link = LOG
    max_step = 3.0
    curve_scale = 2.0

    def __init__(self, name: str, power: float) -> None:
        self.name, self.parameter = name, power
        self.kernel = {1.0: Kernel.POISSON, 2.0: Kernel.GAMMA}.get(power, Kernel.TWEEDIE)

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
