import numpy as np

from ..binning.columns import Columns
from ..types import Array, Bools, Floats, Ints

GUARD: np.dtype[np.void]

class RandomGrower:
    def __init__(
        self,
        table: Columns,
        source: Ints,
        is_categorical: Bools,
        first_feature: Ints,
        *,
        max_leaves: int,
        max_depth: int,
        min_rows: int,
        min_rows_to_split: int,
        min_weight: float,
        min_gain: float,
        best_first: bool,
        isolates: bool,
    ) -> None: ...
    def grow(
        self,
        rows: Ints,
        weight: Floats,
        columns: Ints,
        guards: Array,
        seed: int,
    ) -> tuple[Array, Floats, Floats, Floats]: ...
