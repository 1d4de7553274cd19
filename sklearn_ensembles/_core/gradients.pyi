from .._utils.types import Array, Floats, Ints

MAX_ROWS: int

class Gradients:
    def __init__(self, pairs: Floats, rows: Ints, n_threads: int) -> None: ...
    def decode(self, sums: Array) -> tuple[Floats, Floats, Ints]: ...
