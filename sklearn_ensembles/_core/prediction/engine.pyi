from typing import Any

from ..._utils.types import Floats, Ints
from ..binning.columns import Columns

class Engine:
    def __init__(self, trees: Any, features: Any) -> None: ...
    def add_scores(self, columns: Columns, scores: Floats, n_threads: int) -> None: ...
    def find_leaves(
        self, columns: Columns, first_tree: int, end_tree: int, n_threads: int
    ) -> Ints: ...
