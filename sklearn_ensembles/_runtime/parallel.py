"""Maps a function over items, lazily and in order: on threads, through joblib or on a cluster.

Tasks for the cluster of a surrounding `joblib.parallel_config(backend="dask")` go straight to its
client. `joblib.Parallel` would send the rows again for each stage of a fit, and waits for ever if a
task kills its workers or cannot be unpickled.
"""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, TypeVar

import joblib
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

from .._core.cores import unbound

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough that no worker waits for its next task, and few enough that lazy items stay lazy.
TASKS_PER_THREAD = 2


def map_on_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Generator[Result, None, None]:
    """For tasks that release the GIL. joblib's polling would cost more than the short ones."""
    if n_threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        try:
            with unbound():
                results = pool.map(function, items)
        except RuntimeError as error:  # a thread's stack could not be allocated
            raise MemoryError(
                "There is not enough memory to start another thread. Lower n_jobs."
            ) from error
        yield from results
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for running tasks


def map_members(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """For predictions of fitted members. On threads, as sending a model costs more than that."""
    if (n_threads := joblib.effective_n_jobs(n_jobs)) == 1:
        return map(function, items)
    return map_on_threads(partial(_as_worker, get_config(), function), items, n_threads)


class Pool:
    """Runs `function(shared, item)` under joblib's active backend, for all stages of one fit."""

    def __init__(self, shared: Any, n_jobs: int | None, is_lazy: bool) -> None:
        self._shared, self._n_jobs, self._is_lazy = shared, n_jobs, is_lazy

    def map(
        self, function: Callable[[Any, Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        if should_use_cluster(self._n_jobs):
            yield from self._broadcast.map(function, items)
        elif dask_backend() is not None or joblib.effective_n_jobs(self._n_jobs) == 1:
            # Not through joblib, whose Dask backend would use the cluster at any n_jobs.
            yield from (function(self._shared, item) for item in items)
        else:
            backend = joblib.parallel.get_active_backend()[0]
            is_lazy = self._is_lazy and backend.supports_return_generator
            parallel = Parallel(self._n_jobs, return_as="generator" if is_lazy else "list")
            yield from parallel(delayed(function)(self._shared, item) for item in items)

    @cached_property
    def _broadcast(self) -> "Broadcast":
        return Broadcast(self._shared)


class Broadcast:
    """Sends an object to every worker, where it stays for as long as this is referred to."""

    def __init__(self, shared: Any) -> None:
        self._backend = dask_backend()
        self.n_threads: int = max(1, self._backend.effective_n_jobs(-1))  # waits for a worker
        (self._shared,) = self._backend.client.scatter([shared], broadcast=True, hash=False)

    def map(
        self, function: Callable[[Any, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """`function(shared, item)` on the workers, lazily and in order."""
        futures: deque[Any] = deque()
        try:
            for item in items:
                futures.append(self._submit(function, item))
                running = [future for future in futures if not future.done()]
                if len(running) >= TASKS_PER_THREAD * self.n_threads:
                    sys.modules["distributed"].wait(running, return_when="FIRST_COMPLETED")
                while futures and futures[0].done():
                    yield futures.popleft().result()
            while futures:
                futures[0].exception()  # waits, and leaves it to be cancelled after Ctrl-C
                yield futures.popleft().result()
        finally:
            self._backend.client.cancel(list(futures))

    def _submit(self, function: Callable[[Any, Item], Result], item: Item) -> Any:
        # As a partial, so that Dask does not look into the item.
        task = partial(_run_on_worker, get_config(), function, item)
        options = self._backend.submit_kwargs | {"pure": False}
        return self._backend.client.submit(task, self._shared, **options)


def dask_backend() -> Any:
    """joblib's active backend if it is Dask's, or else None."""
    if "distributed" not in sys.modules:
        return None
    backend = joblib.parallel.get_active_backend()[0]
    is_dask = isinstance(getattr(backend, "client", None), sys.modules["distributed"].Client)
    return backend if is_dask else None


def should_use_cluster(n_jobs: int | None) -> bool:
    """A fit that is itself a task stays on its worker.

    Its siblings fill the cluster already, and each would send its own rows to every worker.
    """
    return n_jobs != 1 and dask_backend() is not None and not _is_on_worker()


def _run_on_worker(
    config: dict[str, Any], function: Callable[[Any, Item], Result], item: Item, shared: Any
) -> Result:
    return _as_worker(config, function, shared, item)


def _as_worker(config: dict[str, Any], function: Callable[..., Result], *arguments: Any) -> Result:
    # As in any joblib worker, n_jobs=None then means one thread.
    with config_context(**config), joblib.parallel_config(backend="threading", nesting_level=1):
        return function(*arguments)


def _is_on_worker() -> bool:
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True
