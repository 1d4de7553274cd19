from collections.abc import Sequence

from ..binning.binned import BinnedMatrix
from ..types import Array
from .gradients import Gradients
from .partition import Partition
from .source import HistogramSource

class HistogramBuilder(HistogramSource):
    partition: Partition
    def __init__(self, matrix: BinnedMatrix, max_parts: int, n_threads: int) -> None: ...
    def start_tree(self, gradients: Gradients) -> None: ...
    def histograms(self, rules: Array, parts: Sequence[int]) -> Array: ...
