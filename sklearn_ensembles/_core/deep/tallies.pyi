from ..types import Floats, Ints

def class_weights(
    leaf: Ints, code: Floats, weight: Floats, n_leaves: int, n_classes: int
) -> Floats: ...
