from ..types import Floats, Ints

def class_weights(
    leaf: Ints, code: Floats, weight: Floats, n_leaves: int, n_classes: int
) -> Floats: ...
def means_and_variances(
    leaf: Ints, y: Floats, weight: Floats, total: Floats
) -> tuple[Floats, Floats]: ...
