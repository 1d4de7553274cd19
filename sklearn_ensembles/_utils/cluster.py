"""The Dask cluster of a surrounding `joblib.parallel_config(backend="dask")`.

Tasks go to that backend's client, not through `joblib.Parallel`. That would send the rows again
for each stage of a fit, and waits for ever if a task kills its workers or cannot be unpickled.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import joblib
from sklearn import config_context, get_config

Item = TypeVar("Item")
Result = TypeVar("Result")

# Enough that no worker waits for its next task, and few enough that lazy items stay lazy.
TASKS_PER_THREAD = 2


def dask_backend() -> Any:
    """joblib's active backend if it is Dask's, or else None."""
    if "distributed" not in sys.modules:
        return None
    backend = joblib.parallel.get_active_backend()[0]
    is_dask = isinstance(getattr(backend, "client", None), sys.modules["distributed"].Client)
    return backend if is_dask else None


def should_spread(n_jobs: int | None) -> bool:
    """A fit that is itself a task stays on its worker.

    Its siblings fill the cluster already, and each would send its own rows to every worker.
    """
    return n_jobs != 1 and dask_backend() is not None and not _is_on_worker()


class Shipment:
    """Sends an object to every worker, where it stays for as long as this is referred to."""

    def __init__(self, cargo: Any) -> None:
        self._backend = dask_backend()
        self.n_threads: int = max(1, self._backend.effective_n_jobs(-1))  # waits for a worker
        (self._cargo,) = self._backend.client.scatter([cargo], broadcast=True, hash=False)

    def map(
        self, function: Callable[[Any, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """`function(cargo, item)` on the workers, lazily and in order."""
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
        return self._backend.client.submit(task, self._cargo, **options)


def _run_on_worker(
    config: dict[str, Any], function: Callable[[Any, Item], Result], item: Item, cargo: Any
) -> Result:
    # As in any joblib worker, n_jobs=None then means one thread.
    with config_context(**config), joblib.parallel_config(backend="threading", nesting_level=1):
        return function(cargo, item)


def _is_on_worker() -> bool:
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True
