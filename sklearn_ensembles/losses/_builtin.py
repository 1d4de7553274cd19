"""The built-in losses. For classes, their y holds 0 and 1."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._core.boosting.losses import Kernel, evaluate
from .._core.boosting.quantiles import leaf_quantiles
from .._core.draws import derive_seed, uniform_draws
from .._core.types import Array, Floats
from .._data.targets import one_class_error
from ._custom import CustomObjective
from ._links import HalfLogitLink, LogitLink, LogLink, MarginLink, QuantilesLink, SoftmaxLink
from ._objective import CompiledObjective, Leaves, Objective, Rows
from ._ranking import GradeLoss
from ._survival import Cox

# A Newton step divides by the hessian, which vanishes where the model is confident.
MAX_LOG_ODDS_STEP = 10.0
# `Centre` turns linear at twice the upper quartile of the errors, in a sample of this many rows.
CENTRE_SAMPLE_ROWS = 500


class Logistic(CompiledObjective):
    kernel = Kernel.LOGISTIC
    link = LogitLink()
    shared_trees_power = 1 / 3
    max_step = MAX_LOG_ODDS_STEP

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        return cls() if n_classes <= 2 else Softmax()

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        """A label that never occurs counts as if half a row had it."""
        mean, rarest = np.average(y, axis=1, weights=weight), 0.5 / (y.shape[1] + 1)
        return self.link.to_raw(np.select([mean == 0, mean == 1], [rarest, 1 - rarest], mean))

    def check_targets(self, y: Floats, name: str) -> None:
        if (outside := y[(y < 0) | (y > 1)]).size:
            raise ValueError(
                f"loss='log_loss' needs {name} to be proportions from 0 to 1, but it holds "
                f"{outside[0]:g}. Divide counts by their totals, and pass the totals as "
                "sample_weight."
            )

    def draw_direction(self, seed: int, n_scores: int) -> Floats:
        return np.where(uniform_draws(seed ^ 1, 0, n_scores) < 0.5, -1, 1) / math.sqrt(n_scores)


class Softmax(CompiledObjective):
    kernel = Kernel.SOFTMAX
    link = SoftmaxLink()
    has_separate_outputs = False
    shared_trees_power = 1 / 2
    max_step = MAX_LOG_ODDS_STEP

    def draw_direction(self, seed: int, n_scores: int) -> Floats:
        """Evenly spaced numbers in a random order, with sum 0."""
        order = np.argsort([derive_seed(seed ^ 1, k) for k in range(n_scores)], kind="stable")
        direction = order - (n_scores - 1) / 2
        return direction / math.sqrt(n_scores * (n_scores**2 - 1) / 12)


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


class Pinball(CompiledObjective):
    """The pinball loss, with a raw score for each quantile level."""

    kernel = Kernel.PINBALL
    needs_line_search = True

    def __init__(self, levels: Any) -> None:
        self.parameter = self.levels = np.array(levels, np.float64, ndmin=1)

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        rows = Rows(y, np.zeros((len(y) * len(self.levels), y.shape[1])), weight)
        return self.residual_quantiles(rows)

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        level = self.levels[leaves.output % len(self.levels)]
        return quantiles(rows.residuals(leaves.output), rows.weight, leaves, level)

    def residual_quantiles(self, rows: Rows) -> Floats:
        scores = range(len(rows.raw))
        return np.hstack([Pinball.line_search(self, rows, Leaves.single(rows, k)) for k in scores])


class Quantile(Pinball):
    calibrates_on = "held_out"

    def __init__(self, levels: Any) -> None:
        super().__init__(levels)
        self.curve_scale, self.quantile_levels = 1 / len(self.levels), self.levels
        if np.ndim(levels):
            self.link = QuantilesLink(self.levels)

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        return cls(parameters["alpha"])

    def calibration(self, rows: Rows) -> Floats:
        """The shift that makes each quantile cover its level; 0 for an output without rows."""
        return np.hstack(
            [
                self.residual_quantiles(own) if own.y.size else np.zeros(len(own.raw))
                for own in rows.by_output()
            ]
        )

    def draw_direction(self, seed: int, n_scores: int) -> Floats:
        """A mix of moving all quantiles and of widening the band."""
        moving, widening = 2 * uniform_draws(seed ^ 1, 0, 2) - 1
        direction = moving + widening * ndtri(self.levels)
        return direction / math.hypot(*direction)


class Absolute(Pinball):
    curve_scale = 2.0

    def __init__(self) -> None:
        super().__init__(0.5)


class Centre(Pinball):
    """Huber's loss by reweighted least squares: robust, and needs no line search.

    What it reports is the pinball loss of the median.
    """

    kernel = Kernel.CENTRE
    needs_line_search = False

    def __init__(self) -> None:
        super().__init__(0.5)

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        delta = 1.0 if gradient_pairs is None else self._delta(rows)
        evaluate(self.kernel, np.array([delta]), *rows[:3], losses, gradient_pairs, n_threads)

    def best_shift(self, rows: Rows) -> Floats:
        return self.residual_quantiles(rows)

    def _delta(self, rows: Rows) -> float:
        """Exact zeros are left out, as in `Huber`."""
        for step in (1 + rows.y.shape[1] // CENTRE_SAMPLE_ROWS, 1):
            sizes = abs(rows.y[0, ::step] - rows.raw[0, ::step])
            if n_inexact := np.count_nonzero(sizes):
                sizes.partition(place := len(sizes) - 1 - n_inexact // 4)
                return 2 * sizes[place]
        return 1.0


class Huber(Pinball):
    """Squared up to delta and absolute beyond it. Delta follows the residuals (Friedman, 2001)."""

    def __init__(self, delta_level: float) -> None:
        super().__init__(0.5)
        self.delta_level = delta_level
        self.deltas = np.empty(0)  # per output, as of the last gradients

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        if np.ndim(parameters["alpha"]):
            raise ValueError(
                "loss='huber' needs alpha to be one number. Only loss='quantile' takes a list."
            )
        return cls(parameters["alpha"])

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        if gradient_pairs is None:
            # A shrinking delta would pass for progress, so validation rows get the absolute error.
            super().evaluate(rows, losses, None, n_threads)
            losses *= 2
        else:
            self.deltas = np.array(
                [self._delta(size, rows.weight) for size in abs(rows.y - rows.raw)]
            )
            evaluate(Kernel.HUBER, self.deltas, *rows[:3], losses, gradient_pairs, n_threads)

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        """The median, and one step from there towards the Huber estimate."""
        medians, delta = super().line_search(rows, leaves), self.deltas[leaves.output]
        deviations = rows.residuals(leaves.output) - medians[leaves.of_row]
        totals = leaves.sum(np.clip(deviations, -delta, delta), rows.weight)
        return medians + totals / leaves.sum(np.ones_like(deviations), rows.weight)

    def _delta(self, sizes: Floats, weight: Floats | None) -> float:
        # Exact zeros are left out: if they were most rows, delta and all gradients would vanish.
        if not (sizes > 0).any():
            return 0.0
        inexact = Leaves(np.where(sizes > 0, 0, -1), 1, 0)
        return quantiles(sizes, weight, inexact, self.delta_level)[0]


class Tweedie(CompiledObjective):
    """Half the deviance, for powers from 1 (Poisson) to 2 (gamma)."""

    link = LogLink()
    calibrates_on = "training"
    max_step = 3.0
    curve_scale = 2.0

    def __init__(self, name: str, power: float) -> None:
        self.name, self.parameter = name, power
        self.kernel = {1.0: Kernel.POISSON, 2.0: Kernel.GAMMA}.get(power, Kernel.TWEEDIE)

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> Objective:
        name = parameters["loss"]
        return cls(name, {"poisson": 1.0, "gamma": 2.0}.get(name, parameters["power"]))

    def calibration(self, rows: Rows) -> Floats:
        """The shift that makes the predictions add up to the targets, which boosting misses."""
        return np.log(
            [
                np.average(y[0], weights=weight)
                / np.average(self.link.to_prediction(raw[0]), weights=weight)
                for y, raw, weight, _ in rows.by_output()
            ]
        )

    def hessian_units(self, y: Floats, weight: Floats | None) -> Floats:
        return np.average(y, axis=1, weights=weight) ** (2 - self.parameter)

    def check_targets(self, y: Floats, name: str) -> None:
        needs_positive = self.kernel == Kernel.GAMMA
        least = np.nanmin(y)
        if least < 0 or (needs_positive and least == 0) or not (y > 0).any(axis=1).all():
            need = "positive" if needs_positive else "non-negative and not all zero"
            raise ValueError(
                f"loss={self.name!r} needs {name} to be {need}, but its minimum is "
                f"{least:g}. Choose another loss, or drop those rows."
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
    "log_loss": Logistic,
}
# The losses of the estimators that have no `loss` parameter.
FIXED_LOSSES: dict[str, type[Objective]] = {"cox": Cox, "ranking": GradeLoss}


def objective_class(loss: Any) -> type[Objective]:
    """The class behind a `loss` parameter. Anything but a built-in name counts as a `Loss`."""
    built_in = CLASSIFICATION_LOSSES | REGRESSION_LOSSES | FIXED_LOSSES
    return built_in.get(loss, CustomObjective) if isinstance(loss, str) else CustomObjective


def make_objective(parameters: Mapping[str, Any], classes: Array | None) -> Objective:
    if classes is not None and len(classes) < 2:
        raise one_class_error(classes)
    loss, n_classes = parameters["loss"], 0 if classes is None else len(classes)
    if isinstance(loss, str):
        return objective_class(loss).of(parameters, n_classes)
    return CustomObjective(loss, (Logistic if n_classes else Squared).of(parameters, n_classes))
