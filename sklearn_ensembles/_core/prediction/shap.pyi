from typing import Any

from ..binning.columns import Columns
from ..types import Floats, Ints

class Explainer:
    def __init__(self, trees: Any, features: Any, player: Ints) -> None: ...
    def add_values(self, columns: Columns, values: Floats, n_threads: int) -> None: ...
    def add_interactions(
        self, columns: Columns, start: int, values: Floats, n_threads: int
    ) -> None: ...
