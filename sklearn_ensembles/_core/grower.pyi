from .._utils.types import Array, Floats, Ints
from .binned import BinnedMatrix
from .candidates import Candidates
from .gradients import Gradients
from .partition import Partition
from .splitting import SplitFinder

class Grower:
    partition: Partition
    def __init__(
        self,
        matrix: BinnedMatrix,
        finder: SplitFinder,
        candidates: Candidates,
        *,
        max_leaves: int,
        max_depth: int,
        min_rows_to_split: int,
        best_first: bool,
        n_threads: int,
        histogram_bytes: int = ...,
    ) -> None: ...
    def grow(self, gradients: Gradients, key: int) -> tuple[Array, Floats, Floats, Ints]: ...
