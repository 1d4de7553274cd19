from ..binning.binned import Bins
from ..types import Ints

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
        min_hessian_fraction: float,
        random_thresholds: bool,
        n_threads: int,
    ) -> None: ...
