"""Fits one member on the shared folds, unless the time runs out."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import TypeVar

import numpy as np

from ..._boosting.folds import Folds
from ..._core.types import Ints
from ..._data.dataset import Dataset
from ..._data.held_out import Split
from ..._members.aggregation import Prediction, combine, voting_output
from ..._members.fitter import OutOfFold, SharedRows
from ..._members.fitting import Task, member_seed
from ..._members.member import Member
from ..._runtime.parallel import map_members

Result = TypeVar("Result")

# A fit that cannot be stopped is first timed on at least this many rows, or on a quarter of a
# small table. Each further timing has four times as many rows.
FIRST_TIMED_ROWS, GROWTH = 250, 4
# The size of the samples that choose the combinations, learn the scaling and stop the network.
SAMPLE_ROWS = 8000


class OutOfTime(Exception):
    """The current member would not finish before the deadline, and is skipped."""


@dataclass(frozen=True)
class CrossValidator:
    """Unlike a `Fitter`, it runs folds on threads, seeds each fold, and keeps to a deadline."""

    data: Dataset  # the X and y that the members get
    folds: Folds
    n_threads: int
    deadline: float  # on the clock of `time.monotonic`

    @property
    def splits(self) -> list[Split]:
        return self.folds.splits

    def is_late(self) -> bool:
        return monotonic() > self.deadline

    def require_time(self, seconds: float = 0.0) -> None:
        if monotonic() + seconds > self.deadline:
            raise OutOfTime

    def with_fraction_of_time(self, fraction: float) -> "CrossValidator":
        """A copy whose deadline comes after this fraction of the remaining time."""
        now = monotonic()
        return replace(self, deadline=now + fraction * (self.deadline - now))

    def map(self, function: Callable[[int], Result], n_folds: int | None = None) -> list[Result]:
        """Call the function with the number of each fold, or of the first `n_folds`."""

        def in_time(number: int) -> Result:
            self.require_time()
            return function(number)

        numbers = range(len(self.splits))[:n_folds]
        return list(map_members(in_time, numbers, min(self.n_threads, len(numbers))))

    def fit(self, task: Task) -> OutOfFold:
        """The out-of-fold predictions, with the fold models or one model refitted on all rows."""
        needs_refit = not self.folds.are_averaged
        self.require_time_for(task, len(self.splits) + needs_refit)
        models, predictions = zip(*self.map(partial(self.fit_fold, task)), strict=True)
        kept = [SharedRows.of(self.data).fit(task)] if needs_refit else list(models)
        return OutOfFold(combine(predictions, len(self.data)), kept)

    def fit_fold(self, task: Task, number: int) -> tuple[Member, Prediction]:
        seed = None if task.seed is None else member_seed(task.seed, number)
        return self._fit_and_predict(replace(task, seed=seed), *self.splits[number])

    def require_time_for(self, task: Task, n_fits: int) -> None:
        """Raise `OutOfTime` unless `n_fits` fits of the task are expected to end in time.

        The task is timed on growing samples of the first fold. Its time is assumed to grow at
        least linearly and at most quadratically with the number of rows.
        """
        if self.deadline == math.inf:
            return
        train, test = (np.random.default_rng(0).permutation(rows) for rows in self.splits[0])
        n_steps = max(1, int(math.log(len(train) / FIRST_TIMED_ROWS, GROWTH)))
        before = math.inf
        for step in range(n_steps, 0, -1):
            n_train, n_test = len(train) // GROWTH**step, len(test) // GROWTH**step
            start = monotonic()
            # The sample may be too small for the member. Other errors show again in the real fit.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                self._fit_and_predict(task, np.sort(train[:n_train]), test[: 1 + n_test])
            seconds = monotonic() - start
            expected, before = seconds * np.clip(seconds / before, GROWTH, GROWTH**2), seconds
            self.require_time(expected * (math.ceil(n_fits / self.n_threads) if step == 1 else 1))

    def _fit_and_predict(self, task: Task, train: Ints, test: Ints) -> tuple[Member, Prediction]:
        output = partial(voting_output, voting="soft", classes=self.data.classes)
        return SharedRows.of(self.data).fit_and_predict(replace(task, rows=train), test, output)


def sample_rows(rows: Ints, seed: int) -> Ints:
    """At most `SAMPLE_ROWS` of these rows, in ascending order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:SAMPLE_ROWS])
