"""The cells of X, as shap's plots need them."""

import numpy as np
from scipy import sparse

from .._core.types import Array, Floats
from .._data.cells import Levels, Numbers, RawColumn
from .._data.reading import RawTable


def cells_of(X: RawTable) -> tuple[Array, Array | None]:
    """Numbers to compute with, and what to show in their place if a column is text or dates."""
    if X.matrix is not None:
        return X.matrix.toarray() if sparse.issparse(X.matrix) else np.array(X.matrix), None
    columns = [_cells_of_column(column, X.label(j)) for j, column in enumerate(X.columns)]
    data = np.stack([numbers for numbers, _ in columns], axis=1)
    if all(texts is None for _, texts in columns):
        return data, None
    shown = [numbers if texts is None else texts for numbers, texts in columns]
    return data, np.stack(shown, axis=1, dtype=object)


def _cells_of_column(column: RawColumn, name: str) -> tuple[Floats, Array | None]:
    if isinstance(column, Numbers):
        return column.values.astype(float), None
    if isinstance(column, Levels):
        # As floats, long ids would all look the same.
        has_long_ids = any(isinstance(v, int) and abs(v) > 2**53 for v in column.levels)
        if not (column.has_text() or has_long_ids):
            return column.as_numbers().values.astype(float), None
        texts = ["(missing)" if level is None else str(level) for level in column.levels]
        return _ranks(column, name)[column.index], np.array(texts, object)[column.index]
    seconds = column.seconds + column.fraction
    if column.kind == "durations":
        return seconds, None
    return seconds, np.datetime_as_string(column.seconds.astype("M8[s]")).astype(object)


def _ranks(column: Levels, name: str) -> Floats:
    """The rank of each category. Missing ranks last, not NaN, so a scatter plot can label it."""
    known = column.levels_in_order(name) or sorted(set(column.levels) - {None}, key=str)
    rank = {level: position for position, level in enumerate(known)}
    return np.array([rank.get(level, len(known)) for level in column.levels], float)
