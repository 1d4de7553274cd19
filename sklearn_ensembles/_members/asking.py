"""Asks many fitted members for their predictions at once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_predictions(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Lazily and in order. On threads, because sending a model costs more than asking it."""
    if joblib.effective_n_jobs(n_jobs) == 1:
        return map(function, items)
    parallel = Parallel(n_jobs, prefer="threads", require="sharedmem", return_as="generator")
    return parallel(delayed(function)(item) for item in items)
