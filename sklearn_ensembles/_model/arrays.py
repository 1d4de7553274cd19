"""Records of plain arrays, and the checks that let the kernels trust them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils.types import Array

# The dtype and number of dimensions of each array.
Layout = Mapping[str, tuple[type, int]]


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(f"The saved model is damaged: {problem}.")


def narrowed(array: Array) -> Array:
    """In the smallest dtype that holds every value exactly. Loading widens it again."""
    for dtype in (np.uint8, np.uint16, np.float32):
        if np.dtype(dtype).itemsize < array.itemsize and np.can_cast(dtype, array.dtype):
            with np.errstate(all="ignore"):
                if all((part.astype(dtype) == part).all() for part in (array[:100], array)):
                    return array.astype(dtype)
    return array


def load_arrays(state: Mapping[str, Any], layout: Layout) -> dict[str, Array]:
    arrays = {}
    for name, (dtype, ndim) in layout.items():
        array = state.get(name)
        require(
            isinstance(array, np.ndarray)
            and np.can_cast(array.dtype, dtype)
            and array.ndim == ndim,
            f"{name} is not a {ndim}-D array of {np.dtype(dtype)}",
        )
        arrays[name] = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    return arrays


def all_below(indices: Array, bound: Any) -> bool:
    return bool(np.all((indices >= 0) & (indices < bound)))


def are_offsets(starts: Array, n_parts: int, total: int) -> bool:
    """Whether `starts` cuts `total` items into `n_parts` runs."""
    return (
        len(starts) == n_parts + 1
        and starts[0] == 0
        and starts[-1] == total
        and bool(np.all(starts[:-1] <= starts[1:]))
    )
