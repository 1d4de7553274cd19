from ..types import Floats, Ints

class ListwiseLoss:
    def __init__(
        self,
        order: Ints,
        starts: Ints,
        log_gain: Floats,
        gain_share: Floats,
        weight_share: Floats,
        query_weight: Floats,
    ) -> None: ...
    def evaluate(
        self, raw: Floats, losses: Floats, pairs: Floats | None, n_threads: int
    ) -> None: ...

def discounted_gains(order: Ints, starts: Ints, gain: Floats, score: Floats) -> Floats: ...
