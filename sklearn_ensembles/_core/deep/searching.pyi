from ..._utils.types import Ints
from ..binning.binned import BinnedMatrix
from .criteria import Criterion

class Searcher:
    def __init__(
        self,
        matrix: BinnedMatrix,
        criterion: Criterion,
        *,
        direction: Ints,
        n_random_cuts: int,
        min_rows: int,
        min_weight_share: float,
    ) -> None: ...
