"""Names for the array types in annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def sum_by(labels: Ints, weights: Array, n_labels: int = 0) -> Floats:
    """`np.bincount` with weights, whose result NumPy's annotations take for integers."""
    return np.bincount(labels, weights, n_labels)  # type: ignore[return-value]
