"""The rows of a run that one process holds, with the loss and its gradients at their scores."""

from typing import NamedTuple

import numpy as np

from .._core.boosting.sharing import project
from .._utils.types import Floats, Ints
from ..losses._objective import Objective, Rows


class Sample(NamedTuple):
    in_bag: Ints
    out_of_bag: Ints


class Total(NamedTuple):
    """Over some rows. Those of several processes add up."""

    loss: float = 0.0
    weight: float = 0.0


class Scores:
    def __init__(
        self, objective: Objective, train: Rows, validation: Rows | None, n_threads: int
    ) -> None:
        self.train, self.validation = train, validation
        self._objective, self._n_threads = objective, n_threads
        n_outputs, n_rows = train.y.shape
        self._losses, self.pairs = np.empty(n_rows), np.empty((n_outputs, n_rows, 2))
        self.sample = Sample(np.arange(n_rows, dtype=np.uint32), np.empty(0, np.uint32))
        self._is_sampled = False

    def use_sample(self, sample: Sample) -> Total:
        """Returns the total out of bag, as of the last evaluation."""
        self.sample, self._is_sampled = sample, True
        return self._total(sample.out_of_bag)

    def evaluate(self) -> tuple[Total, Total, Total]:
        """Renew `pairs`, and return the totals in bag, out of bag and of the validation rows."""
        self._objective.evaluate(self.train, self._losses, self.pairs, self._n_threads)
        if not self._is_sampled:
            return _total_of_all(self._losses), Total(), self.validate()
        return self._total(self.sample.in_bag), self._total(self.sample.out_of_bag), self.validate()

    def along(self, direction: Floats, renew: bool) -> Floats:
        """The pairs for a step of all outputs. `renew` says that the scores have changed."""
        if renew:
            self._objective.evaluate(self.train, self._losses, self.pairs, self._n_threads)
        return project(self.pairs, direction, self._n_threads)

    def validate(self) -> Total:
        if self.validation is None:
            return Total()
        losses = np.empty(self.validation.y.shape[1])
        self._objective.evaluate(self.validation, losses, None, self._n_threads)
        return _total_of_all(losses)

    def _total(self, rows: Ints) -> Total:
        weight = self.train.weight
        total_weight = len(rows) if weight is None else weight.take(rows).sum()
        return Total(self._losses.take(rows).sum(), total_weight)


def _total_of_all(losses: Floats) -> Total:
    return Total(losses.sum(), len(losses))  # weights have mean 1
