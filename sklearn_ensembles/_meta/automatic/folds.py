"""Fits one member on the shared folds, unless the time runs out."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import TypeVar

import numpy as np

from ..._boosting.folds import Folds
from ..._core.types import Floats, Ints
from ..._data.dataset import Dataset
from ..._data.rows import take_rows
from ..._members.aggregation import Prediction, combine, voting_output
from ..._members.fitting import Task, fit_member, member_seed
from ..._members.member import Member
from ..._runtime.parallel import map_members

Result = TypeVar("Result")

# A fit that cannot be stopped is first timed on about so many rows, or on a quarter of fewer.
# Each next timing has four times the rows.
FIRST_TIMED_ROWS, GROWTH = 250, 4


class OutOfTime(Exception):
    """The member in hand is given up."""


@dataclass(frozen=True)
class CrossValidator:
    data: Dataset  # whose X and y the members get
    folds: Folds
    n_threads: int
    deadline: float  # on the clock of `time.monotonic`

    def is_late(self) -> bool:
        return monotonic() > self.deadline

    def require_time(self, seconds: float = 0.0) -> None:
        if monotonic() + seconds > self.deadline:
            raise OutOfTime

    def sooner(self, fraction: float) -> "CrossValidator":
        """With this fraction of the time that is left."""
        now = monotonic()
        return replace(self, deadline=now + fraction * (self.deadline - now))

    def map(self, function: Callable[[int], Result], n_folds: int | None = None) -> list[Result]:
        """Over the numbers of all folds, or of the first few."""

        def in_time(number: int) -> Result:
            self.require_time()
            return function(number)

        numbers = range(len(self.folds.splits))[:n_folds]
        return list(map_members(in_time, numbers, min(self.n_threads, len(numbers))))

    def fit(self, task: Task) -> tuple[list[Member], Floats]:
        """The models to average, and the out-of-fold predictions."""
        self.require_time_for(task, len(self.folds.splits) + (not self.folds.are_averaged))
        models, predictions = zip(*self.map(lambda n: self.fit_fold(task, n)), strict=True)
        kept = list(models) if self.folds.are_averaged else [self._fit(task)]
        return kept, combine(predictions, len(self.data))

    def fit_fold(self, task: Task, number: int) -> tuple[Member, Prediction]:
        train, test = self.folds.splits[number]
        seed = None if task.seed is None else member_seed(task.seed, number)
        model = self._fit(replace(task, rows=train, seed=seed))
        return model, Prediction(self._outputs(model, test), rows=test)

    def _outputs(self, model: Member, rows: Ints) -> Floats:
        return voting_output(model, take_rows(self.data.X, rows), "soft", self.data.classes)

    def require_time_for(self, task: Task, n_fits: int) -> None:
        """Judged by fits on ever more rows. Time is taken to grow at most with their square."""
        if self.deadline == math.inf:
            return
        train, test = (np.random.default_rng(0).permutation(own) for own in self.folds.splits[0])
        n_steps = max(1, int(math.log(len(train) / FIRST_TIMED_ROWS, GROWTH)))
        before = math.inf
        for step in range(n_steps, 0, -1):
            start = monotonic()
            # A sample may be too small for it. Any other fault shows again in the real fit.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                model = self._fit(replace(task, rows=np.sort(train[: len(train) // GROWTH**step])))
                self._outputs(model, test[: 1 + len(test) // GROWTH**step])
            seconds = monotonic() - start
            expected, before = seconds * np.clip(seconds / before, GROWTH, GROWTH**2), seconds
            self.require_time(expected * (math.ceil(n_fits / self.n_threads) if step == 1 else 1))

    def _fit(self, task: Task) -> Member:
        return fit_member(task, self.data.X, self.data.y, self.data.classes)
