from ..types import Floats, Ints

def choose_thresholds(
    ascending: Floats, n_absent_zeros: int, max_bins: int, counts: Ints | None = None
) -> Floats: ...
