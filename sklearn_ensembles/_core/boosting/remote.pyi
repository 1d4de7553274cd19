from collections.abc import Callable

from ..binning.binned import Bins
from ..types import Array, Floats
from .source import HistogramSource

class RemoteSource(HistogramSource):
    def __init__(
        self, bins: Bins, fetch: Callable[[Array, list[int]], Array], most_bytes: int
    ) -> None: ...
    def start_tree(self, sizes: Floats) -> None: ...
