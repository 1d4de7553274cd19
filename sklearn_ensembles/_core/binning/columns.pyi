from typing import Any

from ..types import Array, Floats

class Columns:
    n_rows: int
    n_columns: int
    def __init__(
        self, n_rows: int, n_columns: int, matrix: Any, vectors: dict[int, Array]
    ) -> None: ...
    def fits_single(self, column: int) -> bool: ...
    def stored_values(self, column: int, out: Floats | None = None) -> Floats: ...
