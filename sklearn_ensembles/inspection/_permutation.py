"""Permutation importance on a test set of any layout.

scikit-learn's function refuses sparse matrices and infinities, and turns a polars frame into an
array. This one draws the same shuffles, so the two agree wherever both work.
"""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils import Bunch, check_random_state

from .._core.types import Ints
from .._data.rows import as_frame, count_columns, read_rows

N_REPEATS = 5


def permutation_importance(
    estimator: Any, X: Any, y: Any, scorer: Any, *, sample_weight: Any, random_state: Any
) -> Bunch:
    """The mean and standard deviation of the drop in the score when each column is shuffled."""
    X = read_rows(X)
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "shape"):
        X = np.array(X, object)  # any other dtype would turn the numbers beside text into text
    if (n_columns := count_columns(X)) is None:
        raise ValueError(f"Permutation importance needs a 2-D X. Got shape {X.shape}.")
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    unshuffled = scorer(estimator, X, y, **weights)

    drops = np.zeros((n_columns, N_REPEATS))
    # Shuffling an empty column changes nothing, and a sparse test set has many.
    columns = np.unique(X.indices).tolist() if sparse.issparse(X) else range(n_columns)
    seed = check_random_state(random_state).randint(2**31)
    random, step = np.random.RandomState(seed), np.arange(X.shape[0])
    order = step.copy()
    for repeat in range(N_REPEATS):
        random.shuffle(step)
        order = order[step]
        for column in columns:
            shuffled = _with_column_shuffled(X, column, order)
            drops[column, repeat] = unshuffled - scorer(estimator, shuffled, y, **weights)
    return Bunch(importances_mean=drops.mean(axis=1), importances_std=drops.std(axis=1))


def _with_column_shuffled(X: Any, column: int, order: Ints) -> Any:
    """A copy of X in which row i has the value of row `order[i]` in this column."""
    if sparse.issparse(X):
        cells = X.tocoo(copy=True)
        in_column = cells.col == column
        cells.row[in_column] = order.argsort()[cells.row[in_column]]
        return cells.tocsr()
    if nw.dependencies.is_pandas_dataframe(X):  # by position, since its names may be anything
        shuffled = X.copy(deep=False)
        shuffled.isetitem(column, X.iloc[order, column].set_axis(X.index))
        return shuffled
    if (frame := as_frame(X)) is not None:
        return frame.with_columns(frame.get_column(frame.columns[column])[order]).to_native()
    shuffled = np.array(X)
    shuffled[:, column] = shuffled[order, column]
    return shuffled
