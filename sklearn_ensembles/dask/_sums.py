"""Two ways to add floats so that it does not matter which worker holds which rows."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from .._core.types import Floats

RowRange = tuple[int, int]  # of row numbers, without the end
# Values that add up to the sum of a range of rows, or to a part of it, with shape (n_sums, any).
Fragment = tuple[RowRange, Floats]

# NumPy halves an array until it has this many values or fewer, and then adds them in lanes.
UNDIVIDED_ROWS = 128
LANES = 8
# Before 2.3, it adds longer arrays one buffer at a time.
BUFFER_ROWS = 8192


def fragments(values: Floats, first_row: int, row_range: RowRange) -> Iterator[Fragment]:
    """What the rows from `first_row` on give to a pairwise sum over the range.

    The order of adding depends on the row numbers alone. It is NumPy's, so that a mean has the
    bits that it has in a local fit.
    """
    start, end = row_range
    own = values[:, max(start - first_row, 0) : max(end - first_row, 0)]
    if own.shape[1] == 0:
        return
    if own.shape[1] == end - start <= BUFFER_ROWS:
        yield row_range, own.sum(axis=1, keepdims=True)
    elif end - start <= UNDIVIDED_ROWS:
        yield row_range, own.copy()
    else:
        for half in _halves(row_range):
            yield from fragments(values, first_row, half)


def add_fragments(in_row_order: Iterable[Fragment], n_rows: int) -> Floats:
    by_range: dict[RowRange, list[Floats]] = {}
    for row_range, values in in_row_order:
        by_range.setdefault(row_range, []).append(values)

    def total(row_range: RowRange) -> Floats:
        if row_range in by_range:
            return np.hstack(by_range[row_range]).sum(axis=1)
        left, right = _halves(row_range)
        return total(left) + total(right)

    return total((0, n_rows))


def grid_step(size: float) -> float:
    """Multiples of this add exactly, in any order, if their magnitudes sum to about `size`."""
    return math.ldexp(1.0, max(math.frexp(size)[1] - 52, -1000))


def on_grid(values: Floats, step: float) -> Floats:
    return np.rint(values / step) * step


def weights_on_grid(weights: Floats, n_rows: int) -> Floats:
    """For weights of mean 1 over `n_rows`. They stay positive."""
    step = grid_step(n_rows)
    return np.maximum(on_grid(weights, step), step)


def _halves(row_range: RowRange) -> tuple[RowRange, RowRange]:
    start, end = row_range
    middle = start + (end - start) // 2 // LANES * LANES
    return (start, middle), (middle, end)
