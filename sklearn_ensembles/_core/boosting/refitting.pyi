from ..types import Array, Floats
from .leaf_index import LeafIndex

def refit_tree(
    first: LeafIndex,
    second: LeafIndex,
    rules: Array,
    pairs: Floats,
    scores: Floats,
    step: tuple[float, float, float, float, float],
) -> Floats: ...
