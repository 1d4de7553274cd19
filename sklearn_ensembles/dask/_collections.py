"""Dask's collections: lines up their partitions, and predicts and scores them one by one."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd  # type: ignore[import-untyped, unused-ignore]

from .._core.types import Array, Floats
from .._data.targets import read_weights, read_y, regression_targets

COLLECTIONS = (da.Array, dd.DataFrame, dd.Series)


def partitions_of(X: Any, y: Any, weight: Any, suffix: str = "") -> list[Any]:
    """A delayed (X, y, weight) for each partition of X."""
    tables = _delayed(X, f"X{suffix}", X)
    columns = [tables, _delayed(y, f"y{suffix}", X)]
    columns.append(
        [None] * len(tables) if weight is None else _delayed(weight, f"sample_weight{suffix}", X)
    )
    for name, column in zip(("y", "sample_weight"), columns[1:], strict=True):
        if len(column) != len(tables):
            raise ValueError(
                f"X{suffix} has {len(tables)} partitions, but {name}{suffix} has {len(column)}. "
                "Take both from one collection, or repartition them to match. Do not convert a "
                "frame's columns to arrays first: Dask may partition those differently."
            )
    together = dask.delayed(_together, pure=False)
    return [together(*parts, suffix) for parts in zip(*columns, strict=True)]


def whole_rows(array: da.Array) -> da.Array:
    return array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if array.ndim > 1 else array


def _delayed(collection: Any, name: str, X: Any) -> list[Any]:
    if not isinstance(collection, COLLECTIONS):
        raise TypeError(
            f"{name} must be a Dask DataFrame, Series or Array, but is a "
            f"{type(collection).__name__}. For rows in memory, use the estimator without Dask."
        )
    # Optimised one by one, a frame and its column can end up partitioned or shuffled differently.
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed(optimize_graph=False))
    if isinstance(X, da.Array) and collection.shape[0] == X.shape[0]:  # unknown lengths differ
        collection = collection.rechunk({0: X.chunks[0]})
    return list(whole_rows(collection).to_delayed(optimize_graph=False).ravel())


def _together(X: Any, y: Any, weight: Any, suffix: str) -> tuple[Any, Any, Any]:
    for name, column in (("y", y), ("sample_weight", weight)):
        if _is_reordered(X, column):
            raise ValueError(
                f"A partition of {name}{suffix} has the index of X{suffix} in another order, as "
                "after a shuffle or merge that was computed twice. Take both from one frame, and "
                "persist that frame instead of its parts."
            )
    return X, y, weight


def _is_reordered(X: Any, column: Any) -> bool:
    """Rows are paired by position, but Dask keeps no order in a shuffle."""
    if not (hasattr(X, "iloc") and hasattr(column, "iloc")) or len(X) != len(column):
        return False
    if X.index.equals(column.index):
        return False
    labels, others = X.index.to_flat_index(), column.index.to_flat_index()
    return bool(labels.isin(others).all() and others.isin(labels).all())


def predict_lazily(model: Any, method: str, X: Any, like: Array, columns: Any) -> Any:
    """A collection of the kind of X. `like` is a result for one row, and `columns` names it."""
    if X.ndim != 2:
        raise ValueError("X must be a 2-D table. Reshape a single column, or make a frame of it.")
    arguments = dask.delayed(model, traverse=False), method, like, columns
    if not isinstance(X, da.Array):
        meta = _without_rows(like, X._meta.index, columns)
        return X.map_partitions(_predict_frame, *arguments, meta=meta, enforce_metadata=False)
    X = whole_rows(X)
    return X.map_blocks(
        _predict_array,
        *arguments[:2],
        dask.delayed(like),
        drop_axis=1 if like.ndim == 1 else None,
        chunks=(X.chunks[0], *((size,) for size in like.shape[1:])),
        meta=like[:0],
    )


def accuracy(model: Any, X: Any, y: Any, weight: Any) -> float:
    right, total = np.sum(_by_partition(_count_right, model, X, y, weight), axis=0)
    return float(right / total)


def r2(model: Any, X: Any, y: Any, weight: Any) -> float:
    """The mean over the outputs, with scikit-learn's values for a constant one."""
    found = np.array(_by_partition(_count_squares, model, X, y, weight))
    weights, means, within, errors = found.swapaxes(0, 1)
    between = weights * (means - np.average(means, axis=0, weights=weights)) ** 2
    spread, error = (within + between).sum(axis=0), errors.sum(axis=0)
    return float(np.where(spread > 0, 1 - error / np.where(spread, spread, 1), error == 0).mean())


def _predict_array(X: Any, model: Any, method: str, like: Array) -> Array:
    return getattr(model, method)(X) if X.shape[0] else like[:0]


def _predict_frame(X: pd.DataFrame, model: Any, method: str, like: Array, columns: Any) -> Any:
    if len(X) == 0:
        return _without_rows(like, X.index, columns)
    return _labelled(getattr(model, method)(X), X.index, columns)


def _without_rows(like: Array, index: pd.Index, columns: Any) -> Any:
    """Made from one row, so that text labels get the dtype that they have elsewhere."""
    return _labelled(like, pd.RangeIndex(1), columns).iloc[:0].set_axis(index)


def _labelled(values: Array, index: pd.Index, columns: Any) -> Any:
    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, columns)


def _by_partition(
    function: Callable[..., Floats], model: Any, X: Any, y: Any, weight: Any
) -> list[Floats]:
    model, compare = dask.delayed(model, traverse=False), dask.delayed(_compare)
    found = dask.compute(*(compare(function, model, rows) for rows in partitions_of(X, y, weight)))
    if not (found := [totals for totals in found if totals is not None]):
        raise ValueError("X has no rows, or the weight of every row is zero.")
    return found


def _compare(function: Callable[..., Floats], model: Any, rows: tuple[Any, ...]) -> Floats | None:
    X, y, weight = rows
    weight = np.ones(X.shape[0]) if weight is None else np.asarray(weight)
    if not weight.any():
        return None
    y = read_y(y, X.shape[0], "y", multi_output=True)
    return function(y, model.predict(X), read_weights(weight, len(y), "sample_weight"))


def _count_right(y: Array, predicted: Array, weight: Floats) -> Floats:
    return np.array([weight[y == predicted].sum(), weight.sum()])


def _count_squares(y: Array, predicted: Floats, weight: Floats) -> Floats:
    """By output: the weight, the mean, the squares around that, and the squared errors."""
    y = regression_targets(y, "y")
    mean = np.average(y, axis=1, weights=weight)
    within, errors = (y - mean[:, None]) ** 2 @ weight, (y - predicted.T) ** 2 @ weight
    return np.array([np.full(len(y), weight.sum()), mean, within, errors])
