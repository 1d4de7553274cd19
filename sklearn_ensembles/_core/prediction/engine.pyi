from typing import Any

from ..binning.columns import Columns
from ..types import Floats, Ints

class Engine:
    def __init__(self, trees: Any, features: Any) -> None: ...
    def add_scores(self, columns: Columns, scores: Floats, n_threads: int) -> None: ...
    def find_leaves(
        self, columns: Columns, first_tree: int, end_tree: int, n_threads: int
    ) -> Ints: ...
