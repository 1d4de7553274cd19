from ..types import Array, Floats, Ints

def neighbourhoods(
    tree_start: Ints, split_leaf: Ints, leaf_start: Ints, leaf_size: Ints, least_rows: int
) -> Array: ...
def quantile_ranks(
    leaves: Ints,
    stretches: Array,
    rank: Ints,
    weight: Floats,
    n_ranks: int,
    levels: Floats,
    n_threads: int,
) -> Ints: ...
