"""A loss as the boosting loop sees it. Arrays here have shape (n_outputs or n_scores, n_rows)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from .._core.boosting.losses import Kernel, evaluate
from .._core.draws import sample_rows
from .._core.types import Array, Floats, Ints, sum_by
from ._links import Link

MOST_NEWTON_STEPS = 50


class Rows(NamedTuple):
    y: Floats  # NaN where one of several outputs is missing
    raw: Floats  # an output's scores are consecutive
    weight: Floats | None
    side_columns: Mapping[str, Array] = {}  # those that the objective asks for

    def target_of(self, score: int) -> Floats:
        return self.y[score * len(self.y) // len(self.raw)]

    def residuals(self, score: int) -> Floats:
        return self.target_of(score) - self.raw[score]

    def by_output(self) -> list["Rows"]:
        """For each output, the rows whose target is not missing."""
        if len(self.y) == 1:
            return [self]
        outputs = zip(self.y, np.split(self.raw, len(self.y)), ~np.isnan(self.y), strict=True)
        return [
            Rows(y[None, has], raw.compress(has, axis=1), self._weight_of(has))
            for y, raw, has in outputs
        ]

    def _weight_of(self, rows: Array) -> Floats | None:
        return None if self.weight is None else self.weight[rows]


class Leaves(NamedTuple):
    """The groups of rows that a line search finds steps for, in one raw score."""

    of_row: Ints  # -1 for rows that take no part
    n_leaves: int
    output: int
    l1: float = 0.0
    l2: float = 0.0
    n_threads: int = 1

    @classmethod
    def single(cls, rows: Rows, output: int) -> "Leaves":
        return cls(-np.isnan(rows.target_of(output)).astype(np.int64), 1, output)

    def sum(self, values: Floats, weight: Floats | None) -> Floats:
        weighted = values if weight is None else values * weight
        return sum_by(self.of_row + 1, weighted, self.n_leaves + 1)[1:]


class Objective(ABC):
    """A loss. Its attributes say what it needs and supports, so no caller checks its type."""

    link: Link = Link()  # which also says how many raw scores a row has
    side_columns: tuple[str, ...] = ()  # of the dataset, which `evaluate` then gets
    is_multiclass = True
    has_separate_outputs = False  # then each may be missing, and is stopped by its own loss
    # If trees can be shared, a round has the number of raw scores to this power.
    shared_trees_power: float | None = None
    # The rows on which `calibration` corrects a fit that has chosen its number of rounds.
    calibrates_on: Literal["training", "held_out"] | None = None
    fits_link = False  # then the finished model gets `fitted_link`
    quantile_levels: Floats | None = None  # if that is what its raw scores are
    max_step = math.inf
    needs_line_search = False
    may_overshoot = False  # then `guarded` looks at the Newton steps
    # The loss curves show the loss times this, where another multiple is the familiar one.
    curve_scale = 1.0

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> "Objective":
        """From the estimator's parameters. A regression has 0 classes."""
        return cls()

    def for_rows(self, rows: Rows) -> Self:
        """A copy for these rows alone, which may cache things such as their sort order."""
        return copy(self)

    def draw_sample(self, n_rows: int, fraction: float, seed: int) -> tuple[Ints, Ints]:
        """The rows that a round uses, and the others."""
        return sample_rows(n_rows, fraction, seed)

    @abstractmethod
    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        """Write each row's weighted loss, and its weighted (gradient, hessian) per raw score.

        Validation rows come without `gradient_pairs`.
        """

    @abstractmethod
    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        """The best constant of each raw score."""

    def gradients(self, rows: Rows) -> tuple[Floats, Floats]:
        """The gradients and the hessians, each with the shape of the raw scores."""
        pairs = np.empty((*rows.raw.shape, 2))
        self.evaluate(rows, np.empty(rows.raw.shape[1]), pairs, 1)
        return pairs[..., 0], pairs[..., 1]

    def row_losses(self, rows: Rows, n_threads: int = 1) -> Floats:
        losses = np.empty(rows.raw.shape[1])
        self.evaluate(rows, losses, None, n_threads)
        return losses

    def total_loss(self, rows: Rows, n_threads: int = 1) -> float:
        return self.row_losses(rows, n_threads).sum()

    def best_shift(self, rows: Rows) -> Floats:
        """The best constant to add to each raw score, which must be near the best already."""
        shift, longest = np.zeros(len(rows.raw)), 1.0 if self.max_step < math.inf else math.inf
        for _ in range(MOST_NEWTON_STEPS):
            at = rows._replace(raw=rows.raw + shift[:, None])
            gradient, hessian = (own.sum(axis=1) for own in self.gradients(at))
            if self.needs_line_search or self.may_overshoot:
                return np.hstack(
                    [self.line_search(at, Leaves.single(at, k)) for k in range(len(shift))]
                )
            step = np.clip(-gradient / np.maximum(hessian, 1e-300), -longest, longest)
            shift += step
            if abs(step).max() <= 1e-12 * abs(at.raw).max():
                break
        return shift

    def calibration(self, rows: Rows) -> Floats:
        """What to add to each raw score, so that totals or quantile coverage come out right."""
        raise NotImplementedError

    def fitted_link(self, rows: Rows) -> Link:
        """The link, with any parameters estimated from the finished model's raw scores."""
        raise NotImplementedError

    def hessian_units(self, y: Floats, weight: Floats | None) -> Floats:
        """How each output's hessian scales with y. A default penalty must scale alike."""
        return np.ones(len(y))

    def draw_direction(self, seed: int, n_scores: int) -> Floats:
        """A random unit vector over the raw scores, along which a shared tree is grown."""
        raise NotImplementedError

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        """The best value of each leaf, for objectives that need a line search."""
        raise NotImplementedError

    def guarded(self, rows: Rows, leaves: Leaves, steps: Floats, learning_rate: float) -> Floats:
        """The steps, with a line search in place of those that clearly raise the loss."""
        weighted = np.empty((2, rows.y.shape[1]))
        trial = rows._replace(raw=rows.raw.copy())
        trial.raw[leaves.output] += (
            learning_rate * steps.clip(-self.max_step, self.max_step)[leaves.of_row]
        )
        with np.errstate(over="ignore"):
            for losses, at in zip(weighted, (rows, trial), strict=True):
                self.evaluate(at, losses, None, leaves.n_threads)
        before, after = (leaves.sum(losses, None) for losses in weighted)
        overshoots = ~(after <= before + 0.1 * abs(before))
        return (
            np.where(overshoots, self.line_search(rows, leaves), steps)
            if overshoots.any()
            else steps
        )

    def check_targets(self, y: Floats, name: str) -> None:  # noqa: B027
        """Raise if the loss is not defined for these targets."""


class CompiledObjective(Objective):
    kernel: Kernel
    parameter: Floats | float = 0.0  # of all raw scores, or of each that an output has
    has_separate_outputs = True

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        parameters = np.empty((len(rows.y), len(rows.raw) // len(rows.y)))
        parameters[:] = self.parameter
        evaluate(self.kernel, parameters.ravel(), *rows[:3], losses, gradient_pairs, n_threads)

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        return self.link.to_raw(np.average(y, axis=1, weights=weight)[:, None])[:, 0]
