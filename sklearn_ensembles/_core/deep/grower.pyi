from collections.abc import Callable

from ..binning.binned import BinnedMatrix
from ..types import Array, Floats, Ints
from .searching import Searcher

class DeepGrower:
    def __init__(
        self,
        matrix: BinnedMatrix,
        y: Floats,
        summary: Floats,
        searchers: list[Searcher],
        *,
        column: Ints,
        always_tried: Ints,
        n_sampled: int,
        max_leaves: int,
        max_depth: int,
        min_rows_to_split: int,
        min_gain_per_weight: float,
        best_first: bool,
        poll: Callable[[], None],
    ) -> None: ...
    def grow(self, weight: Floats, seed: int) -> tuple[Array, Floats, Floats, Ints, Ints]: ...
