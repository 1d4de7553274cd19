from .._utils.types import Floats, Ints

N_FOLDS: int

def target_means(
    codes: Ints, n_codes: int, target: Floats, weight: Floats, fold: Ints, prior_weight: float
) -> tuple[Floats, Floats]: ...
