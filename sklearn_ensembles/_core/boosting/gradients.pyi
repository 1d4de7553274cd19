import numpy as np

from ..types import Floats, Ints

MAX_ROWS: int
SUMS: np.dtype[np.void]

def measure(pairs: Floats, rows: Ints, n_threads: int) -> Floats: ...

class Gradients:
    def __init__(self, pairs: Floats, rows: Ints, n_threads: int, sizes: Floats) -> None: ...
