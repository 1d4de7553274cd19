"""Chooses bin edges from an exact histogram of each column, in which every row takes part.

The histogram divides a column into ranges, and has the minimum, the maximum and the number of rows
in each. It starts with one range. The client divides ranges and the workers count again, until each
holds one value, or there are enough and none is crowded. Counts, minima and maxima do not depend on
how the rows are partitioned, and they show gaps and tails that a sample would miss.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.binning.thresholds import choose_thresholds
from .._core.types import Array, Floats, Ints
from .._data.binning import bins_if_rare
from .._runtime.parallel import map_on_threads
from ._dataset import DistributedDataset
from ._workers import WorkerState

LEAST_RANGES = 4096
RANGES_PER_BIN = 4
# Thresholds are chosen on a column of about this many rows per range, made up to fit the counts.
ROWS_PER_RANGE = 64
# Workers hold this many sorted columns at a time, which is less memory than boosting needs later.
COLUMNS_AT_ONCE = 6
SIGN_BIT = np.uint64(2**63)


class RangeCounts(NamedTuple):
    """A column's non-empty ranges, in ascending order."""

    low: Floats
    high: Floats
    n_rows: Ints


def choose_all_thresholds(
    data: DistributedDataset, columns: list[int], max_bins: int
) -> dict[int, Floats]:
    n_ranges, thresholds = max(LEAST_RANGES, RANGES_PER_BIN * max_bins), {}
    for first in range(0, len(columns), COLUMNS_AT_ONCE):
        starts = dict.fromkeys(columns[first : first + COLUMNS_AT_ONCE], np.array([-np.inf]))
        data.workers.post(_sort_columns, data.name, list(starts))
        while starts:
            all_counts = data.workers.reduce(
                partial(_merge_columns, starts), _count_columns, starts
            )
            for j, found in all_counts.items():
                counts = merge([found], starts.pop(j))  # a lone worker's may still hold -0.0
                if (finer := finer_starts(counts, n_ranges)) is not None:
                    starts[j] = finer
                else:
                    thresholds[j] = thresholds_of(counts, data.n_rows, max_bins, n_ranges)
        data.workers.post(dict.pop, "sorted")
    return thresholds


def count_ranges(ascending: Floats, starts: Floats) -> RangeCounts:
    """For the ranges from each start up to the next."""
    bounds = np.unique(np.append(ascending.searchsorted(starts), len(ascending)))
    return RangeCounts(ascending[bounds[:-1]], ascending[bounds[1:] - 1], np.diff(bounds))


def merge(all_counts: list[RangeCounts], starts: Floats) -> RangeCounts:
    low, high = np.full(len(starts), np.inf), np.full(len(starts), -np.inf)
    n_rows = np.zeros(len(starts), np.int64)
    for counts in all_counts:
        place = starts.searchsorted(counts.low, "right") - 1
        low[place] = np.minimum(low[place], counts.low)
        high[place] = np.maximum(high[place], counts.high)
        n_rows[place] += counts.n_rows
    used = n_rows > 0
    return RangeCounts(low[used] + 0.0, high[used] + 0.0, n_rows[used])  # without -0.0


def finer_starts(counts: RangeCounts, n_ranges: int) -> Floats | None:
    """The starts of the ranges to count next, or None if these are fine enough."""
    is_divided = counts.low < counts.high
    if len(counts.low) >= n_ranges:
        is_divided &= counts.n_rows > counts.n_rows.sum() / n_ranges
    if not is_divided.any():
        return None
    # Evenly among the floats, not the reals: then any scale is reached in a few steps.
    low, high = (_ranks(ends[is_divided])[:, None] for ends in (counts.low, counts.high))
    n_pieces = max(2, 2 * n_ranges // len(low))
    steps = (high - low) // np.uint64(n_pieces) + np.uint64(1)
    inner = np.minimum(low + steps * np.arange(1, n_pieces, dtype=np.uint64), high)
    return np.union1d(counts.low, _of_ranks(inner))


def thresholds_of(counts: RangeCounts, n_rows: int, max_bins: int, n_ranges: int) -> Floats:
    """`n_rows` includes those whose value is missing."""
    n_zeros = counts.n_rows[(counts.low == 0) & (counts.high == 0)].sum()
    most_bins = bins_if_rare(int(n_rows - n_zeros), n_rows, max_bins)
    fraction = min(1.0, ROWS_PER_RANGE * n_ranges / max(counts.n_rows.sum(), 1))
    copies = np.ceil(counts.n_rows * fraction).astype(np.intp)
    ends = np.column_stack([counts.low, counts.high]).ravel()
    ascending = ends.repeat(np.column_stack([copies - copies // 2, copies // 2]).ravel())
    return choose_thresholds(ascending, 0, most_bins)


def _ranks(values: Floats) -> Array:
    """Unsigned integers that are in the order of the floats."""
    bits = values.view(np.uint64)
    return np.where(bits & SIGN_BIT, ~bits, bits | SIGN_BIT)


def _of_ranks(ranks: Array) -> Floats:
    return np.where(ranks & SIGN_BIT, ranks ^ SIGN_BIT, ~ranks).view(np.float64)


def _sort_columns(state: WorkerState, name: str, columns: list[int]) -> None:
    views = [chunk.rows.table.view() for chunk in state[name]]
    ends = np.cumsum([view.n_rows for view in views], dtype=np.intp)

    def ascending(column: int) -> Floats:
        values = np.empty(ends.max(initial=0))
        for view, end in zip(views, ends, strict=True):
            view.stored_values(column, values[end - view.n_rows :])
        values.sort()
        return values[: values.searchsorted(np.inf, "right")]  # without NaN

    found = map_on_threads(ascending, columns, state["n_threads"])
    state["sorted"] = dict(zip(columns, found, strict=True))


def _count_columns(state: WorkerState, starts: dict[int, Floats]) -> dict[int, RangeCounts]:
    return {j: count_ranges(state["sorted"][j], own) for j, own in starts.items()}


def _merge_columns(
    starts: dict[int, Floats], left: dict[int, RangeCounts], right: dict[int, RangeCounts]
) -> dict[int, RangeCounts]:
    return {j: merge([left[j], right[j]], own) for j, own in starts.items()}
