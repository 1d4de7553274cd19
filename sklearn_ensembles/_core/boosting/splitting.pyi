from ..._utils.types import Ints
from ..binning.binned import Bins

class SplitFinder:
    def __init__(
        self,
        bins: Bins,
        *,
        direction: Ints,
        l1: float,
        l2: float,
        min_gain: float,
        min_rows: int,
        min_hessian_share: float,
        random_cuts: bool,
        n_threads: int,
    ) -> None: ...
