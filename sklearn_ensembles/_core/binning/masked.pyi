from typing import Any

from ..types import Array, Floats
from .columns import Columns

class MaskedColumns(Columns):
    def __init__(
        self,
        n_rows: int,
        n_columns: int,
        matrix: Any,
        vectors: dict[int, Array],
        ranges: Floats,
        absent_is_missing: bool,
    ) -> None: ...
