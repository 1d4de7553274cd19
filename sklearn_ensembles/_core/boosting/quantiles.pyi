from ..types import Floats, Ints

def leaf_quantiles(
    values: Floats, weight: Floats | None, leaf: Ints, levels: Floats, n_threads: int
) -> tuple[Floats, Floats]: ...
