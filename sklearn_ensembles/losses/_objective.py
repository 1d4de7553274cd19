"""A loss as the boosting loop sees it. Arrays here have shape (n_outputs or n_scores, n_rows)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._core.boosting.losses import Kernel, evaluate
from .._core.types import Array, Floats, Ints, sum_by
from ._links import Link


class Rows(NamedTuple):
    y: Floats
    raw: Floats
    weight: Floats | None
    side_columns: Mapping[str, Array] = {}  # those that the objective asks for


class Leaves(NamedTuple):
    """The groups of rows that a line search finds steps for, in one output."""

    of_row: Ints  # -1 for rows that take no part
    n_leaves: int
    output: int
    l1: float = 0.0
    l2: float = 0.0
    n_threads: int = 1

    @classmethod
    def single(cls, rows: Rows, output: int) -> "Leaves":
        return cls(np.zeros(rows.y.shape[1], np.int64), 1, output)

    def sum(self, values: Floats, weight: Floats | None) -> Floats:
        weighted = values if weight is None else values * weight
        return sum_by(self.of_row + 1, weighted, self.n_leaves + 1)[1:]


class Objective(ABC):
    """It says what it needs and what it can do, so that nothing asks for its name or type."""

    link: Link = Link()  # which also says how many raw scores a row has
    side_columns: tuple[str, ...] = ()  # of the dataset, which `evaluate` then gets
    is_multiclass = True
    can_share_trees = False  # among its raw scores
    max_step = math.inf
    needs_line_search = False
    may_overshoot = False  # then `guarded` looks at the Newton steps
    # The loss curves show the loss times this, where another multiple is the familiar one.
    curve_scale = 1.0

    @classmethod
    def of(cls, parameters: Mapping[str, Any], n_classes: int) -> "Objective":
        """From the estimator's parameters. A regression has 0 classes."""
        return cls()

    @abstractmethod
    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        """Write each row's weighted loss, and its weighted (gradient, hessian) per raw score.

        Held-out rows come without `gradient_pairs`.
        """

    @abstractmethod
    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        """The best constant of each raw score."""

    def hessian_unit(self, y: Floats, weight: Floats | None) -> float:
        """How the hessian scales with y. A default penalty must scale alike."""
        return 1.0

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        """The best step of each leaf, for objectives that need it."""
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
    parameter = 0.0

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        evaluate(
            self.kernel,
            np.full(len(rows.y), self.parameter, np.float64),
            *rows[:3],
            losses,
            gradient_pairs,
            n_threads,
        )

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        return self.link.to_raw(np.average(y, axis=1, weights=weight)[:, None])[:, 0]
