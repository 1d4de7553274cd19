"""Reads the cells of an array, a sparse matrix or a frame, before anything is learnt from them."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
from scipy import sparse

from .._core.boosting.gradients import MAX_ROWS
from .._core.types import Ints
from .cells import Numbers, RawColumn, is_missing, read_array, read_levels

# Features are numbered in 32 bits, and a categorical column can stand for many of them.
MAX_COLUMNS = 2**26
# A polars Enum always has an order, but the order of a long list, such as of countries, is
# arbitrary.
MOST_ORDERED_ENUM_LEVELS = 16


@dataclass(frozen=True)
class RawTable:
    """Holds either `matrix`, a numeric array or CSC matrix, or `columns`."""

    n_rows: int
    n_columns: int
    names: list[Any] | None
    matrix: Any = None
    columns: tuple[RawColumn, ...] = ()

    def column(self, j: int) -> RawColumn:
        if self.matrix is None:
            return self.columns[j]
        if sparse.issparse(self.matrix):
            return Numbers(self.matrix[:, [j]].toarray().ravel())
        return Numbers(self.matrix[:, j])

    def label(self, j: int) -> str:
        """What messages call a column."""
        return repr(j if self.names is None else self.names[j])

    def take(self, rows: Ints) -> Self:
        matrix = None if self.matrix is None else self.matrix[rows]
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, n_rows=len(rows), matrix=matrix, columns=columns)


class RawRow(NamedTuple):
    """A frame of one row. Its library gives a cell several times faster than a column."""

    frame: Any
    cells: list[Any]  # `...` for one that only `column` can read

    def column(self, j: int, name: str) -> RawColumn:
        """As `read_table` gives it."""
        if nw.dependencies.is_pandas_dataframe(self.frame):
            return _read_pandas(self.frame.iloc[:, j], name)
        series = self.frame.to_series(j)
        if series.dtype.is_temporal():  # narwhals would take as long as all the other columns
            is_zoned = getattr(series.dtype, "time_zone", None) is not None
            return read_array(series.to_numpy(), name, is_zoned)
        return _read_native(series, name)


def read_row(X: Any, names: list[Any]) -> RawRow | None:
    """None unless X is a pandas or polars frame with one row and just these columns."""
    if nw.dependencies.is_pandas_dataframe(X):
        if len(X) == 1 and _names_of(X.columns) == names:
            at = X.iat  # `iloc[0]` would cast to a common dtype, which rounds long ids
            return RawRow(X, [at[0, j] for j in range(len(names))])
    elif nw.dependencies.is_polars_dataframe(X) and len(X) == 1 and X.columns == names:
        # Python's objects cannot hold every time, and a null would hide a nested dtype.
        cells = [
            ... if (dtype := series.dtype).is_temporal() or dtype.is_nested() else series.item()
            for series in X.get_columns()
        ]
        return RawRow(X, cells)
    return None


def read_table(X: Any) -> RawTable:
    if not isinstance(X, np.ndarray):
        if sparse.issparse(X):
            return _read_sparse(X)
        if nw.dependencies.is_pandas_dataframe(X):
            return _read_frame(X, (series for _, series in X.items()), _read_pandas)
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _read_frame(frame, frame.iter_columns(), _read_series)
        if isinstance(frame, nw.LazyFrame):
            raise ValueError("X is a lazy frame. Collect it first.")
    return _read_dense(X)


def _read_dense(X: Any) -> RawTable:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64 if X.dtype.kind in "biuf" else object), np.nan)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X must be a table whose rows are all of one length.") from error
    if array.dtype.kind in "SU" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)  # or the numbers beside the text would become text
    n_rows, n_columns = _check_shape(array.shape)
    if array.dtype.kind in "biuf":
        return RawTable(n_rows, n_columns, None, matrix=array)
    columns = tuple(read_array(array[:, j], repr(j)) for j in range(n_columns))
    return RawTable(n_rows, n_columns, None, columns=columns)


def _read_sparse(X: Any) -> RawTable:
    n_rows, n_columns = _check_shape(X.shape)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: split X into its two parts.")
    return RawTable(n_rows, n_columns, None, matrix=X.tocsc())


def _read_frame(
    frame: Any, all_series: Iterable[Any], read: Callable[[Any, str], RawColumn]
) -> RawTable:
    n_rows, n_columns = _check_shape(frame.shape)
    names = [None if is_missing(name) else name for name in frame.columns]
    if len(set(names)) < n_columns:
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has several columns named {repeated[0]!r}. Rename them.")
    return RawTable(
        n_rows, n_columns, names, columns=tuple(map(read, all_series, map(repr, names)))
    )


def _names_of(labels: Any) -> list[Any]:
    """Of a pandas index, with None for a missing one. For text, `tolist` alone is slower."""
    return (labels if labels.nlevels > 1 else labels.to_numpy(object, na_value=None)).tolist()


def _read_pandas(series: Any, name: str) -> RawColumn:
    """The usual kinds directly, since narwhals would double the time to predict a few rows."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        return read_array(series.values, name)
    if dtype.kind == "M" and hasattr(dtype, "tz"):
        return read_array(series.to_numpy(f"M8[{dtype.unit}]"), name, is_zoned=True)
    if dtype.name != "category":
        return _read_native(series, name)
    values = series.array
    order = values.categories if dtype.ordered else ()
    return read_levels(*_drop_unused(values.codes, values.categories), name, True, order)


def _drop_unused(codes: Ints, categories: Any) -> tuple[Ints, list[Any]]:
    """Positions in a list of the categories that occur. Code -1 is a missing cell."""
    codes = codes.astype(np.intp) + 1
    is_used = np.bincount(codes, minlength=len(categories) + 1) > 0
    cells = [None] * int(is_used[0]) + categories[is_used[1:]].tolist()
    return (is_used.cumsum() - 1)[codes], cells


def _read_native(series: Any, name: str) -> RawColumn:
    return _read_series(nw.from_native(series, series_only=True), name)


def _read_series(series: nw.Series[Any], name: str) -> RawColumn:
    dtype = series.dtype
    is_declared = isinstance(dtype, nw.Categorical | nw.Enum)
    if is_declared or isinstance(dtype, nw.String):
        try:
            return read_levels(*_factorize(series), name, is_declared, _order_of(series))
        except TypeError:  # narwhals judges a column of objects by its first cells
            pass
    is_zoned = isinstance(dtype, nw.Datetime) and dtype.time_zone is not None
    is_wide = isinstance(dtype, nw.Int128 | nw.UInt128)
    values = np.array(series.to_list(), object) if is_wide else series.to_numpy()
    if dtype.is_integer() and values.dtype.kind == "f" and (abs(values) > 2**53).any():
        values = np.array(series.to_list(), object)  # a null made them floats, which lose digits
    return read_array(values, name, is_zoned)


def _order_of(series: nw.Series[Any]) -> list[Any]:
    """All categories of an ordered dtype."""
    if isinstance(dtype := series.dtype, nw.Enum):
        return list(dtype.categories) if len(dtype.categories) <= MOST_ORDERED_ENUM_LEVELS else []
    if series.implementation.is_polars() or not isinstance(dtype, nw.Categorical):
        return []
    if not (dictionary := series.to_arrow()).type.ordered:
        return []
    return dictionary.dictionary.to_pylist()


def _factorize(series: nw.Series[Any]) -> tuple[Ints, list[Any]]:
    """Positions in a list of the distinct cells, found by the frame's own library."""
    if series.implementation.is_pandas_like():
        index, distinct = series.to_native().array.factorize()
        if series.dtype == nw.Categorical:  # Arrow's dictionary outlives the rows that used it
            return _drop_unused(index, np.asarray(distinct, dtype=object))
        missing = [None] if (index < 0).any() else []
        return index + len(missing), missing + np.asarray(distinct, dtype=object).tolist()
    if series.implementation.is_pyarrow() and series.dtype == nw.Categorical:  # of any type
        cells = series.to_list()
        position = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
        return np.array([position[cell] for cell in cells]), list(position)
    text = series.cast(nw.String).fill_null("")
    distinct = text.unique().to_list()
    index = text.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int32)
    return index.to_numpy(), distinct


def _check_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a 2-D table, but has shape {shape}. Reshape your data: a single column "
            "with X.reshape(-1, 1), a single row with X.reshape(1, -1)."
        )
    for size, noun in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[0] > MAX_ROWS:
        raise ValueError(f"X has {shape[0]:,} rows; the limit is {MAX_ROWS:,}. Use fewer at once.")
    if shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {shape[1]:,} columns; the limit is {MAX_COLUMNS:,}. Drop the empty ones."
        )
    return shape[0], shape[1]
