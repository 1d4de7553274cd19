"""Reads an X that is meant for other estimators, as far as it takes to find related rows."""

from contextlib import suppress
from typing import Any

import numpy as np

from .._utils.types import Ints
from .cells import Levels, Times
from .encodings import as_text
from .reading import RawTable, read_table
from .table import Table


def skim_table(X: Any, n_rows: int, rows: Ints | None) -> Table:
    """Some rows of X, or all. It has no columns if its cells are not ours to read."""
    table = Table(n_rows, 0, None, {})
    if isinstance(X, list | tuple) and isinstance(X[0], str):  # documents
        X = np.array(X, object)
    if getattr(X, "ndim", 2) != 2 and isinstance(X, np.ndarray):  # such as images
        X = X.reshape(n_rows, -1)
    elif hasattr(X, "to_frame"):
        X = X.to_frame()
    # Anything else may be a data set that loads its rows one by one.
    if hasattr(X, "shape") or isinstance(X, list | tuple):
        with suppress(
            OverflowError, TypeError, ValueError, RuntimeError
        ):  # only the members may judge X
            table = _encode(read_table(X))
    return table if rows is None else table.take(rows)


def _encode(raw: RawTable) -> Table:
    vectors, categories, dates = {}, set(), set()
    for j, column in enumerate(raw.columns):
        if isinstance(column, Times):
            vectors[j] = column.seconds + column.fraction
            dates |= set() if column.kind == "durations" else {j}
        elif not isinstance(column, Levels):
            vectors[j] = column.values
        elif column.is_declared or column.has_text():
            # Objects, since text of one width would take the room of the longest for each.
            texts = np.array(["" if v is None else as_text(v) for v in column.levels], object)
            vectors[j] = np.unique_inverse(texts)[1][column.index]
            categories.add(j)
        else:
            vectors[j] = column.as_numbers().values
    return Table(
        raw.n_rows, raw.n_columns, raw.matrix, vectors, frozenset(categories), frozenset(dates)
    )
