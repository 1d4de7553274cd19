"""One boosted model in the making, on one set of training rows, for any kind of member."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from .._core.draws import derive_key, sample_rows
from .._input.dataset import Dataset
from .._members.rows import take_rows
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Objective, Rows
from .initial import fit_initial, initial_scores


class Draws(IntEnum):
    """The independent streams of random numbers in a fit."""

    HELD_OUT = 0
    INIT = 1
    STATISTICS = 2
    ROUNDS = 3
    FOLDS = 4


@dataclass(frozen=True)
class Plan:
    """All that a run needs besides its rows and the settings of its members."""

    objective: Objective
    init: Any
    classes: Array | None
    learning_rate: float
    subsample: float
    key: int
    n_threads: int


class Start(NamedTuple):
    """Where a run begins: after an earlier fit, or from scratch."""

    init: Any  # what fit_initial returns, "zero" or None
    baseline: Floats
    n_rounds: int = 0


class Sample(NamedTuple):
    in_bag: Ints
    out_of_bag: Ints


class RoundLosses(NamedTuple):
    """Mean losses after a round; NaN where there are no such rows."""

    in_bag: float
    out_of_bag: float
    out_of_bag_drop: float
    validation: float


class Run(ABC):
    """After an earlier fit, a subclass adds that fit's members to the raw scores."""

    def __init__(
        self, plan: Plan, train: Dataset, validation: Dataset | None, start: Start | None
    ) -> None:
        # Runs may go side by side, and Huber's loss remembers its delta.
        self.plan = replace(plan, objective=copy(plan.objective))
        targets = train.as_quantities()
        self.start = start or self._start(train, targets)
        self.train = self._starting_rows(train, targets)
        self.validation = None
        if validation is not None:
            self.validation = self._starting_rows(validation, validation.as_quantities())

    @abstractmethod
    def add_member(self, output: int, pairs: Floats, sample: Sample, key: int) -> None:
        """Fit (gradient, hessian) pairs, which it may overwrite, and update all raw scores."""

    def rounds(self) -> Iterator[RoundLosses]:
        """Gradient boosting, for as long as the caller asks."""
        plan, (n_outputs, n_rows) = self.plan, self.train.y.shape
        losses, pairs = np.empty(n_rows), np.empty((n_outputs, n_rows, 2))
        sample = Sample(np.arange(n_rows, dtype=np.uint32), np.empty(0, np.uint32))
        plan.objective.evaluate(self.train, losses, pairs, plan.n_threads)
        for number in count(self.start.n_rounds):
            key = derive_key(derive_key(plan.key, Draws.ROUNDS), number)
            if plan.subsample < 1:
                sample = Sample(*sample_rows(n_rows, plan.subsample, derive_key(key, 0)))
            before = self._mean(losses, self.train.weight, sample.out_of_bag)
            for output in range(n_outputs):
                self.add_member(output, pairs[output], sample, derive_key(key, 1 + output))
            # One pass gives this round's losses and the next round's gradients.
            plan.objective.evaluate(self.train, losses, pairs, plan.n_threads)
            after = self._mean(losses, self.train.weight, sample.out_of_bag)
            in_bag = self._mean(losses, self.train.weight, sample.in_bag)
            yield RoundLosses(in_bag, after, before - after, self.validation_loss())

    def validation_loss(self) -> float:
        if self.validation is None:
            return np.nan
        losses = np.empty(self.validation.y.shape[1])
        self.plan.objective.evaluate(self.validation, losses, None, self.plan.n_threads)
        return self._mean(losses, self.validation.weight)

    def _mean(self, losses: Floats, weight: Floats | None, rows: Ints | None = None) -> float:
        if rows is None or len(rows) == len(losses):
            total_weight: float = len(losses)  # weights have mean 1
        elif len(rows) == 0:
            return np.nan
        else:
            losses = losses.take(rows)
            total_weight = len(rows) if weight is None else weight.take(rows).sum()
        return float(self.plan.objective.curve_scale * losses.sum() / total_weight)

    def _start(self, train: Dataset, targets: Floats) -> Start:
        init = self.plan.init
        if init is None:
            return Start(None, self.plan.objective.baseline(targets, train.weight))
        if not isinstance(init, str):
            key = derive_key(self.plan.key, Draws.INIT)
            init = fit_initial(init, train, self.plan.classes, key)
        return Start(init, np.zeros(len(targets)))

    def _starting_rows(self, data: Dataset, targets: Floats) -> Rows:
        X = take_rows(data.X, data.rows) if isinstance(self.start.init, dict) else None
        raw = starting_scores(self.start, X, len(data), self.plan.objective, self.plan.classes)
        return Rows(targets, raw, data.weight)


def starting_scores(
    start: Start, X: Any, n_rows: int, objective: Objective, classes: Array | None
) -> Floats:
    """With shape (n_outputs, n_rows)."""
    raw = np.repeat(start.baseline[:, None], n_rows, axis=1)
    if isinstance(start.init, dict):
        scores = initial_scores(start.init, X, objective.link, classes)
        if scores.shape != raw.shape:
            raise ValueError(
                f"The init estimator predicts shape {scores.T.shape}, but y needs {raw.T.shape}. "
                "Choose one that predicts every output."
            )
        raw += scores
    return raw
