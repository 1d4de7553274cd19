from ..types import Array, Bools, Floats, Ints

class PartialLikelihood:
    def __init__(self, period: Ints, is_event: Bools, weight: Floats) -> None: ...
    def evaluate(
        self, raw: Floats, losses: Floats, pairs: Floats | None, n_threads: int
    ) -> None: ...

def count_concordant(
    period: Ints, is_event: Array, risk_rank: Ints, weight: Floats
) -> tuple[float, float]: ...
