"""The round loop of gradient boosting, for any kind of learner."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from .._core.draws import derive_key, sample_rows
from .._utils.types import Floats, Ints
from ..losses._objective import Objective, Rows


class Sample(NamedTuple):
    in_bag: Ints
    out_of_bag: Ints


class Learner(Protocol):
    def add_member(self, output: int, pairs: Floats, sample: Sample, key: int) -> None:
        """Fit (gradient, hessian) pairs, which it may overwrite, and update all raw scores."""


class RoundLosses(NamedTuple):
    """Mean losses after a round; NaN where there are no such rows."""

    in_bag: float
    out_of_bag: float
    out_of_bag_drop: float
    validation: float

    def __str__(self) -> str:
        shown = {
            "training": self.in_bag,
            "out-of-bag": self.out_of_bag,
            "validation": self.validation,
        }
        return ", ".join(f"{name} loss {v:.6g}" for name, v in shown.items() if not np.isnan(v))


class Booster:
    def __init__(
        self,
        objective: Objective,
        learner: Learner,
        train: Rows,
        validation: Rows | None,
        subsample: float,
        n_threads: int,
    ) -> None:
        self.objective, self.learner = objective, learner
        self.train, self.validation = train, validation
        self.subsample, self.n_threads = subsample, n_threads

    def rounds(self, key: int, first_round: int = 0) -> Iterator[RoundLosses]:
        """Add rounds for as long as the caller asks."""
        n_outputs, n_rows = self.train.y.shape
        losses, pairs = np.empty(n_rows), np.empty((n_outputs, n_rows, 2))
        sample = Sample(np.arange(n_rows, dtype=np.uint32), np.empty(0, np.uint32))
        self.objective.evaluate(self.train, losses, pairs, self.n_threads)
        while True:
            round_key = derive_key(key, first_round)
            first_round += 1
            if self.subsample < 1:
                sample = Sample(*sample_rows(n_rows, self.subsample, derive_key(round_key, 0)))
            before = self._mean(losses, self.train.weight, sample.out_of_bag)
            for output in range(n_outputs):
                self.learner.add_member(
                    output, pairs[output], sample, derive_key(round_key, 1 + output)
                )
            # One pass gives this round's losses and the next round's gradients.
            self.objective.evaluate(self.train, losses, pairs, self.n_threads)
            after = self._mean(losses, self.train.weight, sample.out_of_bag)
            in_bag = self._mean(losses, self.train.weight, sample.in_bag)
            yield RoundLosses(in_bag, after, before - after, self.validation_loss())

    def validation_loss(self) -> float:
        if self.validation is None:
            return np.nan
        losses = np.empty(self.validation.y.shape[1])
        self.objective.evaluate(self.validation, losses, None, self.n_threads)
        return self._mean(losses, self.validation.weight)

    def _mean(self, losses: Floats, weight: Floats | None, rows: Ints | None = None) -> float:
        if rows is None or len(rows) == len(losses):
            total_weight: float = len(losses)  # weights have mean 1
        elif len(rows) == 0:
            return np.nan
        else:
            losses = losses.take(rows)
            total_weight = len(rows) if weight is None else weight.take(rows).sum()
        return float(self.objective.curve_scale * losses.sum() / total_weight)
