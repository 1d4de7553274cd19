"""Fits an ensemble's members, on all rows or on folds, and reports on each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from .._core.types import Array, Floats, Ints
from .._data.dataset import Dataset
from .._data.held_out import Split
from .._data.rows import take_rows
from .._runtime.parallel import Pool
from .._runtime.progress import Progress
from .aggregation import Prediction, combine
from .fitting import Task, fit_member
from .member import Member

# What a member says of some rows of X.
Output = Callable[[Member, Any], Floats]


@dataclass(frozen=True)
class SharedRows:
    """One object, which Dask does not look into."""

    X: Any
    y: Array
    classes: Array | None
    memory: Any

    def fit(self, task: Task) -> Member:
        return fit_member(task, self.X, self.y, self.classes, memory=self.memory)


class OutOfFold(NamedTuple):
    """One member's outputs in the order of X, and its fold models if they were asked for.

    A row that is in no test set is NaN, and one that is in several has their mean.
    """

    outputs: Floats
    members: list[Member]


class Fitter:
    """It serves one call of an ensemble's `fit`."""

    def __init__(
        self, data: Dataset, progress: Progress, n_jobs: int | None = None, memory: Any = None
    ) -> None:
        self.data, self.progress, self.n_jobs = data, progress, n_jobs
        shared = SharedRows(data.X, data.y, data.classes, memory)
        self._pool = Pool(shared, n_jobs, is_lazy=progress.is_watched)

    def fit(self, tasks: list[Task]) -> list[Member]:
        """All of them, whatever callbacks ask."""
        return self.fit_some(tasks, len(tasks), is_enough=lambda _: False)

    def fit_some(
        self,
        tasks: Iterable[Task],
        n_tasks: int,
        is_enough: Callable[[int], bool],
        result_of: Callable[[list[Member]], Any] | None = None,
    ) -> list[Member]:
        """All of them, or the first few if a callback stops the fit. See `Progress.collect`."""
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
        """Fit every task on every fold. `output(member, X)` is called on the held-out rows.

        A fold model is named after its task and fold, as in "knn_0", and its kind is the task's
        name. With `may_stop`, a callback can leave out the tasks after the one that is in hand.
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


def _fit_and_test(
    output: Output, keep_member: bool, shared: SharedRows, work: tuple[Task, Ints]
) -> tuple[Prediction, Member | None]:
    task, test = work
    member = shared.fit(task)
    prediction = Prediction(output(member, take_rows(shared.X, test)), rows=test)
    return prediction, member if keep_member else None
