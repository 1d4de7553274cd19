"""Chooses bin edges from a census of each column, in which every row takes part.

A census divides a column into ranges, and has the least value, the greatest and the number of rows
in each. It starts with one range. The client divides ranges and the workers count again, until each
holds one value, or there are enough and none is crowded. Counts, minima and maxima do not depend on
how the rows are spread, and they show gaps and tails that a sample would miss.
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
# Thresholds are chosen on a column of about this many rows per range, made up to fit the census.
ROWS_PER_RANGE = 64
# Workers hold this many sorted columns at a time, which is less memory than boosting needs later.
COLUMNS_AT_ONCE = 6
SIGN_BIT = np.uint64(2**63)


class Census(NamedTuple):
    """Of the ranges that hold rows, ascending."""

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
            censuses = data.workers.reduce(partial(_merge_columns, starts), _count_columns, starts)
            for j, found in censuses.items():
                census = merge([found], starts.pop(j))  # a lone worker's may still hold -0.0
                if (finer := finer_starts(census, n_ranges)) is not None:
                    starts[j] = finer
                else:
                    thresholds[j] = thresholds_of(census, data.n_rows, max_bins, n_ranges)
        data.workers.post(dict.pop, "sorted")
    return thresholds


def take_census(ascending: Floats, starts: Floats) -> Census:
    """For the ranges from each start up to the next."""
    bounds = np.unique(np.append(ascending.searchsorted(starts), len(ascending)))
    return Census(ascending[bounds[:-1]], ascending[bounds[1:] - 1], np.diff(bounds))


def merge(censuses: list[Census], starts: Floats) -> Census:
    low, high = np.full(len(starts), np.inf), np.full(len(starts), -np.inf)
    n_rows = np.zeros(len(starts), np.int64)
    for census in censuses:
        place = starts.searchsorted(census.low, "right") - 1
        low[place] = np.minimum(low[place], census.low)
        high[place] = np.maximum(high[place], census.high)
        n_rows[place] += census.n_rows
    used = n_rows > 0
    return Census(low[used] + 0.0, high[used] + 0.0, n_rows[used])  # without -0.0


def finer_starts(census: Census, n_ranges: int) -> Floats | None:
    """Those of the next census, if one is needed."""
    is_divided = census.low < census.high
    if len(census.low) >= n_ranges:
        is_divided &= census.n_rows > census.n_rows.sum() / n_ranges
    if not is_divided.any():
        return None
    # Evenly among the floats, not the reals: then any scale is reached in a few steps.
    low, high = (_ranks(ends[is_divided])[:, None] for ends in (census.low, census.high))
    n_pieces = max(2, 2 * n_ranges // len(low))
    steps = (high - low) // np.uint64(n_pieces) + np.uint64(1)
    inner = np.minimum(low + steps * np.arange(1, n_pieces, dtype=np.uint64), high)
    return np.union1d(census.low, _of_ranks(inner))


def thresholds_of(census: Census, n_rows: int, max_bins: int, n_ranges: int) -> Floats:
    """`n_rows` includes those whose value is missing."""
    n_zeros = census.n_rows[(census.low == 0) & (census.high == 0)].sum()
    most_bins = bins_if_rare(int(n_rows - n_zeros), n_rows, max_bins)
    fraction = min(1.0, ROWS_PER_RANGE * n_ranges / max(census.n_rows.sum(), 1))
    copies = np.ceil(census.n_rows * fraction).astype(np.intp)
    ends = np.column_stack([census.low, census.high]).ravel()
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


def _count_columns(state: WorkerState, starts: dict[int, Floats]) -> dict[int, Census]:
    return {j: take_census(state["sorted"][j], own) for j, own in starts.items()}


def _merge_columns(
    starts: dict[int, Floats], left: dict[int, Census], right: dict[int, Census]
) -> dict[int, Census]:
    return {j: merge([left[j], right[j]], own) for j, own in starts.items()}
