"""Names for the array types in annotations."""

from typing import Any

from numpy.typing import NDArray

# NumPy's own annotations lose track of dtypes, so the names say more than mypy checks.
Array = NDArray[Any]
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
