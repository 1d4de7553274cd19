"""Makes an objective and a link of a user's `Loss`, and checks what that returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize.elementwise import find_root

from .._core.types import Floats, Ints
from ._base import Loss
from ._links import Link
from ._objective import Leaves, Objective, Rows

MAX_WIDENINGS = 60
BASELINE_SWEEPS = 5


class CustomObjective(Objective):
    """`default` supplies the link and the step limit that the user's loss leaves out."""

    needs_line_search = True  # with a hessian, only for the steps that overshoot

    def __init__(self, loss: Loss, default: Objective) -> None:
        self.loss, self.link = loss, CustomLink(loss) if has_own_link(loss) else default.link
        self.max_step = default.max_step if loss.max_step is None else loss.max_step
        self.needs_line_search = type(loss).hessian is Loss.hessian
        self.may_overshoot = not self.needs_line_search  # a robust loss has next to no hessian

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        weight = 1.0 if rows.weight is None else rows.weight
        values = np.asarray(self.loss.loss(_for_user(rows.y), _for_user(rows.raw)), np.float64)
        if values.shape != losses.shape:
            values = _checked(self.loss, "loss", values, rows.raw).sum(axis=0)
        losses[:] = values * weight
        if gradient_pairs is None:
            return
        if np.isnan(losses).any():
            raise ValueError(
                f"{type(self.loss).__name__}.loss is not finite for some rows. Check it for "
                "overflow, and for targets on which it is not defined."
            )
        gradient_pairs[..., 0] = _call(self.loss, "gradient", rows.y, rows.raw) * weight
        hessian = 1.0 if self.needs_line_search else _call(self.loss, "hessian", rows.y, rows.raw)
        if np.min(hessian) < 0:
            raise ValueError(
                f"The hessian of {type(self.loss).__name__} is negative for some rows. Remove "
                "that method, and a line search will set the leaf values."
            )
        gradient_pairs[..., 1] = hessian * weight

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        given = self.loss.baseline(_for_user(y), weight)
        if given is not None:
            return np.array(np.broadcast_to(given, len(y)), np.float64)
        rows = Rows(y, np.zeros_like(y), weight)
        for output in list(range(len(y))) * BASELINE_SWEEPS:
            rows.raw[output] += self._search(rows, Leaves.single(rows, output), math.inf)
        return rows.raw[:, 0].copy()

    def line_search(self, rows: Rows, leaves: Leaves) -> Floats:
        return self._search(rows, leaves, self.max_step)

    def _search(self, rows: Rows, leaves: Leaves, max_step: float) -> Floats:
        """Walk downhill in every leaf until the slope of the penalised loss reaches zero."""
        trial = rows.raw.copy()

        def slopes(steps: Floats) -> Floats:
            trial[leaves.output] = rows.raw[leaves.output] + steps[leaves.of_row]
            gradient = _call(self.loss, "gradient", rows.y, trial)[leaves.output]
            return leaves.sum(gradient, rows.weight) + leaves.l2 * steps

        at_zero = slopes(np.zeros(leaves.n_leaves))
        downhill = -np.sign(at_zero)

        def descent(distance: Floats, leaf: Ints) -> Floats:
            steps = np.zeros(leaves.n_leaves)
            steps[leaf] = downhill[leaf] * distance
            return np.nan_to_num((-downhill * slopes(steps))[leaf] - leaves.l1, nan=-1e300)

        guess = abs(at_zero) / leaves.sum(np.ones(len(leaves.of_row)), rows.weight)
        guess[abs(at_zero) <= leaves.l1] = 0
        with np.errstate(all="ignore"):  # trial steps may overshoot by far
            return downhill * _first_zeros(descent, np.minimum(guess, max_step), max_step)


def _for_user(array: Floats) -> Floats:
    """Rows first, and read-only so that a slip cannot corrupt the fit."""
    view = array[0] if len(array) == 1 else array.T
    view.flags.writeable = False
    return view


def _first_zeros(function: Callable[[Floats, Ints], Floats], far: Floats, limit: float) -> Floats:
    """For functions that are positive at 0 unless `far` is 0: where each falls to 0, or `limit`."""
    near, which = np.zeros_like(far), np.arange(len(far))
    for _ in range(MAX_WIDENINGS):
        values = function(far, which)
        is_short = (values > 0) & (far > 0) & (far < limit)
        if not is_short.any():
            break
        near, far = (
            np.where(is_short, far, near),
            np.where(is_short, np.minimum(4 * far, limit), far),
        )
    crossed = np.flatnonzero((values < 0) & (far > 0))
    if len(crossed):
        bracket = near[crossed], far[crossed]
        far[crossed] = find_root(function, bracket, args=(crossed,), tolerances={"xrtol": 1e-10}).x
    return far


@dataclass(frozen=True, eq=False)
class CustomLink(Link, saved_as="custom"):
    loss: Loss

    def to_prediction(self, raw: Floats) -> Floats:
        return _call(self.loss, "inverse_link", raw)

    def to_raw(self, prediction: Floats) -> Floats:
        if type(self.loss).link is Loss.link:
            raise ValueError(
                f"init needs {type(self.loss).__name__} to have a link method. Define link as the "
                "inverse of inverse_link, or set init=None."
            )
        return _call(self.loss, "link", prediction)


def has_own_link(loss: Loss) -> bool:
    return type(loss).inverse_link is not Loss.inverse_link


def _call(loss: Loss, method: str, *arrays: Floats) -> Floats:
    return _checked(loss, method, getattr(loss, method)(*map(_for_user, arrays)), arrays[-1])


def _checked(loss: Loss, method: str, result: Any, like: Floats) -> Floats:
    shape = _for_user(like).shape
    is_constant_hessian = method == "hessian" and np.isscalar(result)
    if np.shape(result) != shape and not is_constant_hessian:
        raise ValueError(
            f"{type(loss).__name__}.{method} must return one value per raw score, shape "
            f"{shape}, but returned shape {np.shape(result)}."
        )
    return np.atleast_2d(np.asarray(result, np.float64).T)
