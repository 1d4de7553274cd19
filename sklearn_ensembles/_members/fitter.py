"""Fits an ensemble's members: here, through joblib or on a cluster, and reports on each."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed

from .._utils.cluster import Shipment, dask_backend, should_spread
from .._utils.progress import Progress
from .._utils.types import Array
from .data import TrainingData
from .fitting import Task, fit_member
from .member import Member

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with an item, X, y and the classes.
Work = Callable[[Item, Any, Array, Array | None], Result]


@dataclass(frozen=True)
class Rows:
    """One object, which Dask does not look into."""

    X: Any
    y: Array
    classes: Array | None


@dataclass
class Fitter:
    """It serves one call of an ensemble's `fit`."""

    data: TrainingData
    progress: Progress
    n_jobs: int | None = None
    memory: Any = None

    def fit(self, tasks: list[Task]) -> list[Member]:
        """All of them, whatever callbacks ask."""
        return self.fit_some(tasks, len(tasks), is_enough=lambda _: False)

    def fit_some(
        self,
        tasks: Iterable[Task],
        n_tasks: int,
        is_enough: Callable[[int], bool],
        keep: Callable[[list[Member], Any], None] | None = None,
    ) -> list[Member]:
        """All of them, or the first few if a callback stops the fit. See `Progress.collect`."""
        members = self.map(partial(fit_member, memory=self.memory), tasks)
        return self.progress.collect("Fitting members", "member", members, n_tasks, is_enough, keep)

    def map(self, work: Work[Item, Result], items: Iterable[Item]) -> Generator[Result, None, None]:
        """In order, under whichever joblib backend is active."""
        X, y, classes = self.data.X, self.data.y, self.data.classes
        if self._shipment is not None:
            yield from self._shipment.map(partial(_work_on, work), items)
        elif dask_backend() is not None or joblib.effective_n_jobs(self.n_jobs) == 1:
            # Not through joblib, whose Dask backend would use the cluster at any n_jobs.
            yield from (work(item, X, y, classes) for item in items)
        else:
            backend = joblib.parallel.get_active_backend()[0]
            is_lazy = self.progress.is_watched and backend.supports_return_generator
            parallel = Parallel(self.n_jobs, return_as="generator" if is_lazy else "list")
            yield from parallel(delayed(work)(item, X, y, classes) for item in items)

    @cached_property
    def _shipment(self) -> Shipment | None:
        if not should_spread(self.n_jobs):
            return None
        return Shipment(Rows(self.data.X, self.data.y, self.data.classes))


def _work_on(work: Work[Item, Result], rows: Rows, item: Item) -> Result:
    return work(item, rows.X, rows.y, rows.classes)
