from ..types import Floats, Ints

N_FOLDS: int

def target_means(
    codes: Ints,
    n_codes: int,
    target: Floats,
    weight: Floats,
    fold: Ints,
    earlier_folds_only: bool,
    prior_weight: float,
) -> tuple[Floats, Floats]: ...
