from ..types import Floats, Ints

class QueryLoss:
    def __init__(
        self,
        order: Ints,
        starts: Ints,
        query_weight: Floats,
        share: Floats,
        target: Floats,
        chance: Floats | None = None,
    ) -> None: ...
    def evaluate(
        self, raw: Floats, losses: Floats, pairs: Floats | None, n_threads: int
    ) -> None: ...

def discounted_gains(order: Ints, starts: Ints, gain: Floats, score: Floats) -> Floats: ...
