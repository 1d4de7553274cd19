from ..types import Bools, Floats, Ints
from .columns import Columns

class Bins:
    n_features: int
    n_bins: Ints
    def __init__(self, column: Ints, is_categorical: Bools, cuts: list[Floats]) -> None: ...
    def threshold(self, feature: Ints, last_left_bin: Ints) -> Floats: ...

class BinnedMatrix:
    bins: Bins
    n_rows: int
    def to_array(self) -> Ints: ...

class DenseMatrix(BinnedMatrix):
    def __init__(self, bins: Bins, source: Columns, n_threads: int) -> None: ...

class SparseMatrix(BinnedMatrix):
    def __init__(self, bins: Bins, source: Columns) -> None: ...
