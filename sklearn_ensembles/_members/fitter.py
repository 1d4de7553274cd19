"""Fits an ensemble's members, on all rows or on folds, and reports the progress."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.types import Array, Floats, Ints
from .._data.dataset import Dataset
from .._data.held_out import Split
from .._data.rows import take_rows
from .._runtime.parallel import Pool
from .._runtime.progress import Progress
from .aggregation import Prediction, combine
from .fitting import Task, fit_member
from .folds import folds_for_untested_rows
from .member import Member

# Computes a member's predictions, probabilities or scores for some rows of X.
Output = Callable[[Member, Any], Floats]


@dataclass(frozen=True)
class SharedRows:
    """The training data that all tasks share, as one object so that Dask does not traverse it."""

    X: Any
    y: Array
    classes: Array | None
    memory: Any

    @classmethod
    def of(cls, data: Dataset, memory: Any = None) -> Self:
        return cls(data.X, data.y, data.classes, memory)

    def fit(self, task: Task) -> Member:
        return fit_member(task, self.X, self.y, self.classes, memory=self.memory)

    def fit_and_predict(self, task: Task, test: Ints, output: Output) -> tuple[Member, Prediction]:
        """Fit the task on its own rows, and predict the `test` rows."""
        member = self.fit(task)
        return member, Prediction(output(member, take_rows(self.X, test)), rows=test)


class OutOfFold(NamedTuple):
    """One member's out-of-fold outputs in the order of X, and its fold models if they are kept.

    A row that is in no validation set is NaN. A row that is in several has the mean output.
    """

    outputs: Floats
    members: list[Member]


class Fitter:
    """Fits the members during one call of an ensemble's `fit`."""

    def __init__(
        self, data: Dataset, progress: Progress, n_jobs: int | None = None, memory: Any = None
    ) -> None:
        self.data, self.progress, self.n_jobs = data, progress, n_jobs
        self._pool = Pool(SharedRows.of(data, memory), n_jobs, is_lazy=progress.is_watched)

    def fit(self, tasks: list[Task]) -> list[Member]:
        """Fit every task, even if a callback asks to stop."""
        return self.fit_some(tasks, len(tasks), is_enough=lambda _: False)

    def fit_some(
        self,
        tasks: Iterable[Task],
        n_tasks: int,
        is_enough: Callable[[int], bool],
        result_of: Callable[[list[Member]], Any] | None = None,
    ) -> list[Member]:
        """Fit every task, or the first few if a callback stops the fit. See `Progress.collect`."""
        members = self._pool.map(SharedRows.fit, tasks)
        title = "Fitting members"
        return self.progress.collect(title, "member", members, n_tasks, is_enough, result_of)

    def out_of_fold(
        self,
        tasks: Sequence[Task],
        folds: Sequence[Split],
        output: Output,
        *,
        keep_members: bool = False,
        may_stop: bool = False,
    ) -> list[OutOfFold]:
        """Fit every task on every fold. `output(member, X)` is called on the validation rows.

        A fold model is named after its task and fold, as in "knn_0", and its kind is the task's
        name. With `may_stop`, a callback can skip the tasks after the current one.
        """
        work = (
            (replace(task.within(train), name=f"{task.name}_{number}", kind=task.name), test)
            for task in tasks
            for number, (train, test) in enumerate(folds)
        )
        results = self.progress.collect(
            "Cross-validating",
            "fold member",
            self._pool.map(partial(_fit_and_test, output, keep_members), work),
            len(tasks) * len(folds),
            is_enough=lambda n_done: may_stop and n_done % len(folds) == 0,
        )
        by_task = [results[i : i + len(folds)] for i in range(0, len(results), len(folds))]
        return [
            OutOfFold(
                combine((prediction for prediction, _ in own), len(self.data)),
                [member for _, member in own if member is not None],
            )
            for own in by_task
        ]

    def fill_untested_rows(
        self, outputs: list[Floats], tasks: Sequence[Task], folds: list[Split], output: Output
    ) -> list[Floats]:
        """Complete the tasks' out-of-fold `outputs`, which are NaN where `folds` test no row."""
        if not (further := folds_for_untested_rows(folds, self.data)):
            return outputs
        pairs = zip(outputs, self.out_of_fold(tasks, further, output), strict=True)
        return [np.where(np.isnan(known), added.outputs, known) for known, added in pairs]


def _fit_and_test(
    output: Output, keep_member: bool, shared: SharedRows, work: tuple[Task, Ints]
) -> tuple[Prediction, Member | None]:
    member, prediction = shared.fit_and_predict(*work, output)
    return prediction, member if keep_member else None
