"""A dataset whose partitions lie on the workers, as the client handles it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any, TypeVar

import numpy as np

from .._core.types import Array, Floats
from .._data.dataset import Dataset
from ._sums import Fragment, add_fragments, fragments
from ._workers import Chunk, Workers, WorkerState

Result = TypeVar("Result")


@dataclass(frozen=True)
class DistributedDataset:
    """Its methods run `function(chunk, *arguments)` on each partition."""

    workers: Workers
    name: str  # in the workers' state
    n_rows: int = 0

    def collect(self, function: Callable[..., Result], *arguments: Any) -> dict[int, Result]:
        """By the number of the partition, in order."""
        replies = self.workers.gather(_collect, self.name, function, arguments)
        return dict(sorted(chain.from_iterable(replies), key=lambda reply: reply[0]))

    def add_exact(self, function: Callable[..., Array], *arguments: Any) -> Any:
        """The sum of results that add without rounding."""
        return self.workers.reduce(operator.add, _add, self.name, function, arguments)

    def add_rows(self, function: Callable[..., Floats], *arguments: Any) -> Floats:
        """The sums over all rows of results with shape (n_sums, n_rows)."""
        found = self.collect(_fragments, self.n_rows, function, arguments)
        return add_fragments(chain.from_iterable(found.values()), self.n_rows)

    def transform(
        self, function: Callable[..., Any], *arguments: Any, into: str | None = None
    ) -> "DistributedDataset":
        """The table of the results, which replaces this one unless it is put `into` another.

        A result of None drops the partition.
        """
        name = into or self.name
        self.workers.post(_transform, self.name, name, function, arguments)
        lengths = DistributedDataset(self.workers, name).collect(_length)
        ends = list(accumulate(lengths.values(), initial=0))
        self.workers.post(_number_rows, name, dict(zip(lengths, ends, strict=False)))
        return DistributedDataset(self.workers, name, ends[-1])


def _collect(
    state: WorkerState, name: str, function: Callable[..., Result], arguments: tuple[Any, ...]
) -> list[tuple[int, Result]]:
    return [(chunk.number, function(chunk, *arguments)) for chunk in state[name]]


def _add(
    state: WorkerState, name: str, function: Callable[..., Array], arguments: tuple[Any, ...]
) -> Any:
    return sum(function(chunk, *arguments) for chunk in state[name])


def _fragments(
    chunk: Chunk, n_rows: int, function: Callable[..., Floats], arguments: tuple[Any, ...]
) -> list[Fragment]:
    return list(fragments(function(chunk, *arguments), chunk.first_row, (0, n_rows)))


def _transform(
    state: WorkerState,
    name: str,
    into: str,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
) -> None:
    # One by one, so that a partition that is replaced goes before the next is made.
    waiting, state[into] = state[name][::-1], []
    while waiting:
        chunk = waiting.pop()
        if (rows := function(chunk, *arguments)) is not None:
            state[into].append(chunk._replace(rows=rows))


def _length(chunk: Chunk) -> int:
    return len(chunk.rows.y)


def _number_rows(state: WorkerState, name: str, first_rows: dict[int, int]) -> None:
    state[name] = [chunk._replace(first_row=first_rows[chunk.number]) for chunk in state[name]]


def with_relative_weights(data: DistributedDataset) -> DistributedDataset:
    """`relative_weights`, for a table of `Dataset`."""
    least, most = weight_range(data)
    if least == most:
        return data.transform(_without_weights)
    data = data.transform(_divide_weights, most)
    return data.transform(_divide_weights, data.add_rows(_weight_row)[0] / data.n_rows)


def weighted_means(
    data: DistributedDataset, function: Callable[..., Floats], *arguments: Any
) -> Floats:
    """Of `function(dataset, *arguments)`, which has shape (n_means, n_rows)."""
    sums = data.add_rows(_weighted, function, arguments)
    return sums[:-1] / sums[-1]


def weights_of(rows: Dataset) -> Floats:
    return np.ones(len(rows.y)) if rows.weight is None else rows.weight


def weight_range(rows: DistributedDataset) -> tuple[float, float]:
    found = np.array(list(rows.collect(_own_range).values()))
    return found.min(), found.max()


def _own_range(chunk: Chunk) -> tuple[float, float]:
    weight = weights_of(chunk.rows)
    return weight.min(), weight.max()


def _without_weights(chunk: Chunk) -> Dataset:
    return replace(chunk.rows, weight=None)


def _divide_weights(chunk: Chunk, divisor: float) -> Dataset:
    return replace(chunk.rows, weight=chunk.rows.weight / divisor)


def _weight_row(chunk: Chunk) -> Floats:
    return chunk.rows.weight[None]


def _weighted(chunk: Chunk, function: Callable[..., Floats], arguments: tuple[Any, ...]) -> Floats:
    weight = weights_of(chunk.rows)
    return np.vstack([function(chunk.rows, *arguments) * weight, weight])
