from ..binning.binned import BinnedMatrix
from ..types import Ints
from .criteria import Criterion

class Searcher:
    def __init__(
        self,
        matrix: BinnedMatrix,
        criterion: Criterion,
        *,
        direction: Ints,
        n_random_thresholds: int,
        min_rows: int,
        min_weight_fraction: float,
    ) -> None: ...
