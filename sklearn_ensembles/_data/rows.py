"""Counts and takes the rows and columns of any X, and leaves it in the user's form."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from .._core.types import Ints


def read_rows(X: Any) -> Any:
    """X itself, once it is known to have rows. Judging its cells is up to the members."""
    if isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect it first.")
    if not hasattr(X, "shape") and hasattr(X, "__array__"):
        X = np.asarray(X)
    if not has_rows(X):
        raise ValueError(f"X must be an array, a frame or a list of rows, not {type(X).__name__}.")
    if count_rows(X) == 0:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    return X


def has_rows(value: Any) -> bool:
    if hasattr(value, "shape"):
        return len(value.shape) > 0
    if isinstance(value, Mapping):
        return bool(value) and all(map(has_rows, value.values()))
    return hasattr(value, "__len__") and hasattr(value, "__getitem__") and type(value) is not str


def count_rows(X: Any) -> int:
    if hasattr(X, "shape"):
        return X.shape[0]
    # A mapping holds the inputs of a network, by name.
    return count_rows(next(iter(X.values()))) if isinstance(X, Mapping) else len(X)


def count_columns(X: Any) -> int | None:
    """None unless X is a table: images, texts and lists of tokens have no columns."""
    if hasattr(X, "shape"):
        return X.shape[1] if len(X.shape) == 2 else None
    if not isinstance(X, list | tuple) or not all(map(_is_flat_row, X)):
        return None
    widths = set(map(len, X))
    return widths.pop() if len(widths) == 1 else None


def column_names(X: Any) -> list[str] | None:
    """None unless X is a frame whose names are all text."""
    frame = as_frame(X)
    if frame is None or not all(isinstance(name, str) for name in frame.columns):
        return None
    return frame.columns


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    frame = None if isinstance(X, np.ndarray) else nw.from_native(X, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def take_rows(X: Any, rows: Ints | None) -> Any:
    """The rows at these positions, which may repeat. None stands for all."""
    if rows is None:
        return X
    if sparse.issparse(X):
        return _compressed(X)[rows]
    if (frame := as_frame(X)) is not None:
        return frame[rows].to_native()
    if isinstance(X, Mapping):
        return {name: take_rows(part, rows) for name, part in X.items()}
    series = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(series, nw.Series):
        return series[rows].to_native()
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def take_columns(X: Any, columns: Ints | None) -> Any:
    """The columns of a table at these positions, which may repeat. None stands for all."""
    if columns is None:
        return X
    if sparse.issparse(X):
        return _compressed(X)[:, columns]
    if isinstance(X, list | tuple):
        return [[row[column] for column in columns] for row in X]
    frame = as_frame(X)
    if frame is None:
        return X[:, columns]
    if len(set(columns)) == len(columns):
        return frame[:, columns.tolist()].to_native()
    return _repeat_columns(frame, columns).to_native()


def _compressed(X: Any) -> Any:
    """The other sparse formats are slow to index, or cannot be."""
    return X if X.format == "csc" else X.tocsr()


def _repeat_columns(frame: nw.DataFrame[Any], columns: Ints) -> nw.DataFrame[Any]:
    """A frame's names must differ, so the second "age" becomes "age#2"."""
    names, copies, picks = frame.columns, Counter[int](), []
    for column in columns.tolist():
        copies[column] += 1
        suffix = f"#{copies[column]}" if copies[column] > 1 else ""
        picks.append(nw.nth(column).alias(f"{names[column]}{suffix}"))
    return frame.select(picks)


def _is_flat_row(row: Any) -> bool:
    """Cells of text alone may as well be the tokens of a document."""
    if isinstance(row, np.ndarray):
        return row.ndim == 1
    return isinstance(row, list | tuple) and not all(
        isinstance(cell, str | list | tuple) for cell in row
    )
