"""Lines up the partitions of X, y and the weights."""

from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd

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
                "Take both from one collection, or partition them alike. Pass a frame's columns "
                "as they are: Dask may partition their arrays differently."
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
