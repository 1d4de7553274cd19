"""The rows that one process holds, with the loss and its gradients at their raw scores."""

from copy import copy
from typing import Self

import numpy as np

from .._core.boosting.sharing import project
from .._core.draws import derive_seed, sample_rows
from .._core.types import Floats, Ints
from .._data.dataset import Dataset
from .._data.rows import take_rows
from .._members.fitting import SEED_LIMIT, Task, fit_member
from .._model.model import Init, Start
from ..losses._objective import Objective, Rows
from .booster import BoostedModel, Total
from .config import BoostingConfig, Draws


class Scores:
    def __init__(
        self, objective: Objective, train: Rows, validation: Rows | None, n_threads: int
    ) -> None:
        self.train, self.validation, self.has_validation = train, validation, validation is not None
        # Boosters may run side by side, and Huber's loss remembers its delta.
        self.objective, self._n_threads = copy(objective), n_threads
        n_scores, n_rows = train.raw.shape
        self._losses, self.gradient_pairs = np.empty(n_rows), np.empty((n_scores, n_rows, 2))
        self.in_bag: Ints = np.arange(n_rows, dtype=np.uint32)
        self.out_of_bag: Ints = np.empty(0, np.uint32)
        self._is_sampled = False

    @classmethod
    def starting(
        cls, config: BoostingConfig, start: Start, train: Dataset, validation: Dataset | None
    ) -> Self:
        def rows_of(data: Dataset) -> Rows:
            X = take_rows(data.X, data.rows) if isinstance(start.init, Init) else None
            raw = start.scores(X, len(data), config.objective.link, data.classes)
            side_columns = {name: data.side_columns[name] for name in config.objective.side_columns}
            return Rows(data.regression_targets(), raw, data.weight, side_columns)

        held_out = None if validation is None else rows_of(validation)
        return cls(config.objective, rows_of(train), held_out, config.n_threads)

    def draw_sample(self, fraction: float, seed: int) -> Total:
        return self.use_sample(*sample_rows(len(self._losses), fraction, seed))

    def use_sample(self, in_bag: Ints, out_of_bag: Ints) -> Total:
        """Returns the total out of bag, as of the last evaluation."""
        self.in_bag, self.out_of_bag, self._is_sampled = in_bag, out_of_bag, True
        return self._total(out_of_bag)

    def evaluate(self) -> tuple[Total, Total, Total]:
        self.objective.evaluate(self.train, self._losses, self.gradient_pairs, self._n_threads)
        if not self._is_sampled:
            return _total_of_all(self._losses), Total(), self.validate()
        return self._total(self.in_bag), self._total(self.out_of_bag), self.validate()

    def along(self, direction: Floats, renew: bool) -> Floats:
        """The gradients for a step of all raw scores. `renew` says that those have changed."""
        if renew:
            self.objective.evaluate(self.train, self._losses, self.gradient_pairs, self._n_threads)
        return project(self.gradient_pairs, direction, self._n_threads)

    def validate(self) -> Total:
        if self.validation is None:
            return Total()
        losses = np.empty(self.validation.y.shape[1])
        self.objective.evaluate(self.validation, losses, None, self._n_threads)
        return _total_of_all(losses)

    def _total(self, rows: Ints) -> Total:
        weight = self.train.weight
        total_weight = len(rows) if weight is None else weight.take(rows).sum()
        return Total(self._losses.take(rows).sum(), total_weight)


def _total_of_all(losses: Floats) -> Total:
    return Total(losses.sum(), len(losses))  # weights have mean 1


def find_start(config: BoostingConfig, data: Dataset, earlier: BoostedModel | None) -> Start:
    if earlier is not None:
        return earlier.start
    targets = data.regression_targets()
    if config.init is None:
        return Start(None, config.objective.baseline(targets, data.weight))
    zeros = np.zeros(config.objective.link.count_scores(len(targets)))
    if isinstance(config.init, str):
        return Start("zero", zeros)
    seed = derive_seed(config.seed, Draws.INIT) % SEED_LIMIT
    task = Task("init", config.init, seed=seed, weight=data.weight)
    member = fit_member(task, take_rows(data.X, data.rows), data.y, data.classes)
    return Start(Init(member, np.average(data.targets, 1, data.weight, keepdims=True)), zeros)
