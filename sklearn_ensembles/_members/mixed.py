"""Keeps a column of numbers and rare text categorical in a sample that lacks the text.

Our trees would read it as numeric in that sample, and then refuse the text in `predict`. In a
categorical column they treat 3 and "3" as the same category, so writing one number as text is
enough.
"""

from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np

from .._core.types import Array
from .._data.cells import Levels, read_array
from .._data.levels import as_text
from .libraries import is_from


def reads_cells(estimator: Any) -> bool:
    """Whether only our trees get to see the X of this estimator."""
    if not is_from("sklearn_ensembles", estimator):
        return False
    if hasattr(estimator, "_readers_of_X"):
        return all(map(reads_cells, estimator._readers_of_X()))
    others = (getattr(estimator, name, None) for name in ("estimator", "init"))
    has_others = any(hasattr(other, "fit") for other in others)
    return hasattr(estimator, "categorical_features") and not has_others


def mixed_like(sample: Any, X: Any) -> Any:
    """Some rows of X, with text in every column in which X has text. Neither is written to."""
    whole = _objects_by_column(X)
    for column, cells in _objects_by_column(sample).items():
        if not _has_text(cells) and _has_text(whole.get(column, ())):
            sample = _with_column(sample, column, _with_a_number_as_text(cells, column))
    return sample


def _objects_by_column(X: Any) -> dict[int, Array]:
    """The columns that can hold both numbers and text, by position."""
    if nw.dependencies.is_pandas_dataframe(X):
        return {
            column: X.iloc[:, column].to_numpy(object)
            for column, dtype in enumerate(X.dtypes)
            if _holds_objects(getattr(dtype, "categories", dtype))
        }
    table = np.array(X, object) if isinstance(X, list | tuple) else X
    is_table = isinstance(table, np.ndarray) and table.ndim == 2 and table.dtype == object
    return dict(enumerate(table.T)) if is_table else {}


def _holds_objects(kind: Any) -> bool:
    return getattr(kind, "dtype", kind) == np.dtype(object)


def _has_text(cells: Iterable[Any]) -> bool:
    return any(isinstance(cell, str) and cell.strip() for cell in cells)


def _with_a_number_as_text(cells: Array, column: int) -> Array:
    read, cells = read_array(cells, repr(column)), cells.copy()
    if isinstance(read, Levels):
        for row, position in enumerate(read.index):
            if (level := read.levels[position]) is not None:
                cells[row] = as_text(level)
                break
    return cells


def _with_column(X: Any, column: int, cells: Array) -> Any:
    if not nw.dependencies.is_pandas_dataframe(X):
        X = np.array(X, object)
        X[:, column] = cells
        return X
    is_category = X.dtypes.iloc[column].name == "category"
    X = X.copy(deep=False)
    X.isetitem(column, cells)
    return X.astype({X.columns[column]: "category"}) if is_category else X
