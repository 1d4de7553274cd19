from ..types import Array, Floats, Ints
from .candidates import Candidates
from .source import HistogramSource
from .splitting import SplitFinder

class Grower:
    def __init__(
        self,
        source: HistogramSource,
        finder: SplitFinder,
        candidates: Candidates,
        *,
        max_leaves: int,
        max_depth: int,
        min_rows_to_split: int,
        best_first: bool,
        batch_size: int,
        tries_ties: bool = False,
        histogram_bytes: int = ...,
    ) -> None: ...
    def grow(self, seed: int) -> tuple[Array, Floats, Floats, Ints]: ...
    def refit(self, leaf_sums: Ints) -> tuple[Array, Floats, Floats, Ints]: ...
