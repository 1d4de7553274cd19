"""One boosted model in the making, on one set of training rows, for any kind of member."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from .._core.draws import derive_key, sample_rows
from .._input.dataset import Dataset
from .._members.rows import take_rows
from .._utils.types import Array, Floats
from ..losses._objective import Objective, Rows
from .initial import fit_initial, initial_scores
from .scores import Sample, Scores, Total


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
    n_shared_trees: int = 0  # per round, in place of a member for each output


class Start(NamedTuple):
    """Where a run begins: after an earlier fit, or from scratch."""

    init: Any  # what fit_initial returns, "zero" or None
    baseline: Floats
    n_rounds: int = 0


class RoundLosses(NamedTuple):
    """Mean losses after a round; NaN where there are no such rows."""

    in_bag: float
    out_of_bag: float
    out_of_bag_drop: float
    validation: float


class Run(ABC):
    """The boosting loop, wherever the rows are."""

    plan: Plan
    start: Start
    has_validation: bool

    def rounds(self) -> Iterator[RoundLosses]:
        """Gradient boosting, for as long as the caller asks."""
        before = np.nan
        self.evaluate()
        for number in count(self.start.n_rounds):
            key = derive_key(derive_key(self.plan.key, Draws.ROUNDS), number)
            if self.plan.subsample < 1:
                before = self._mean(self.draw_sample(derive_key(key, 0)))
            for member in range(self.plan.n_shared_trees or len(self.start.baseline)):
                self.add_member(member, derive_key(key, 1 + member))
            # One pass gives this round's losses and the next round's gradients.
            in_bag, after, validation = map(self._mean, self.evaluate())
            yield RoundLosses(in_bag, after, before - after, validation)

    def validation_loss(self) -> float:
        return self._mean(self.validate())

    @abstractmethod
    def draw_sample(self, key: int) -> Total:
        """Choose the round's rows, and return the total of the others."""

    @abstractmethod
    def add_member(self, number: int, key: int) -> None:
        """Fit the round's member for that output, or its next shared tree, and update all scores.

        It may overwrite its output's gradients.
        """

    @abstractmethod
    def evaluate(self) -> tuple[Total, Total, Total]:
        """See `Scores.evaluate`."""

    @abstractmethod
    def validate(self) -> Total: ...

    def _mean(self, total: Total) -> float:
        if total.weight == 0:
            return np.nan
        return float(self.plan.objective.curve_scale * total.loss / total.weight)


class LocalRun(Run):
    """On rows in this process. After an earlier fit, a subclass adds that to the raw scores."""

    def __init__(
        self, plan: Plan, train: Dataset, validation: Dataset | None, start: Start | None
    ) -> None:
        # Runs may go side by side, and Huber's loss remembers its delta.
        self.plan = replace(plan, objective=copy(plan.objective))
        targets = train.as_quantities()
        self.start = start or self._start(train, targets)
        self.train = self._starting_rows(train, targets)
        self.validation, self.has_validation = None, validation is not None
        if validation is not None:
            self.validation = self._starting_rows(validation, validation.as_quantities())

    @cached_property
    def scores(self) -> Scores:
        """Made late, so that its memory does not add to what binning needs."""
        return Scores(self.plan.objective, self.train, self.validation, self.plan.n_threads)

    def draw_sample(self, key: int) -> Total:
        rows = sample_rows(self.train.y.shape[1], self.plan.subsample, key)
        return self.scores.use_sample(Sample(*rows))

    def evaluate(self) -> tuple[Total, Total, Total]:
        return self.scores.evaluate()

    def validate(self) -> Total:
        return self.scores.validate()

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
