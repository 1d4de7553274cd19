"""Boosting's step with any regressor as the member."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq

from .._input.dataset import Dataset
from .._members.fitting import Task, fit_member
from .._members.member import Member
from .._members.rows import take_rows
from .._members.seeds import SEED_LIMIT
from .._utils.types import Floats, Ints
from .run import LocalRun, Plan, Start

MAX_WIDENINGS = 60


class Term(NamedTuple):
    """A member's predictions, times `factor`, add to one output's raw scores."""

    member: Member
    output: int
    factor: float

    def add_to(self, raw: Floats, X: Any) -> None:
        raw[self.output] += self.factor * self.member.values(X)


class MemberRun(LocalRun):
    def __init__(
        self,
        plan: Plan,
        estimator: Any,
        step: float | str,
        train: Dataset,
        validation: Dataset | None,
        start: Start | None,
        earlier: list[Term],
    ) -> None:
        super().__init__(plan, train, validation, start)
        self.estimator, self.step, self.terms = estimator, step, list(earlier)
        self._X = take_rows(train.X, train.rows)
        self._X_held_out = None if validation is None else take_rows(validation.X, validation.rows)
        for term in earlier:
            term.add_to(self.train.raw, self._X)
            self._add_to_validation(term)

    def add_member(self, output: int, key: int) -> None:
        pairs, sample, weight = self.scores.pairs[output], self.scores.sample, self.train.weight
        downhill = -pairs[:, 0] if weight is None else -pairs[:, 0] / weight
        rows = sample.in_bag if len(sample.out_of_bag) else None
        task = Task(
            str(len(self.terms)), self.estimator, seed=key % SEED_LIMIT, rows=rows, weight=weight
        )
        member = fit_member(task, self._X, downhill)
        direction = member.values(self._X)
        is_fixed = not isinstance(self.step, str)
        step = float(self.step) if is_fixed else self._line_search(output, direction, sample.in_bag)

        self.terms.append(Term(member, output, self.plan.learning_rate * step))
        self.train.raw[output] += self.terms[-1].factor * direction
        self._add_to_validation(self.terms[-1])

    def _add_to_validation(self, term: Term) -> None:
        if self.validation is not None:
            term.add_to(self.validation.raw, self._X_held_out)

    def _line_search(self, output: int, direction: Floats, rows: Ints) -> float:
        """The multiple of `direction` at which the loss of these rows stops falling."""
        objective, trial = self.plan.objective, self.train._replace(raw=self.train.raw.copy())
        losses, pairs = np.empty(len(direction)), np.empty((*trial.raw.shape, 2))

        def slope(step: float) -> float:
            trial.raw[output] = self.train.raw[output] + step * direction
            objective.evaluate(trial, losses, pairs, self.plan.n_threads)
            return float((pairs[output, rows, 0] * direction[rows]).sum())

        sign = -np.sign(slope(0.0))
        if sign == 0:
            return 0.0
        limit = objective.max_step / abs(direction).max()
        near, far = 0.0, min(1.0, limit)
        with np.errstate(over="ignore"):  # trial steps may overshoot by far
            for _ in range(MAX_WIDENINGS):
                if sign * slope(sign * far) >= 0:
                    return brentq(
                        slope, sign * near, sign * far, xtol=1e-300, rtol=1e-10, disp=False
                    )
                if far == limit:
                    break
                near, far = far, min(4 * far, limit)
        return sign * far
