from typing import Any

from ..._utils.types import Floats, Ints
from ..binning.columns import Columns

class Explainer:
    def __init__(self, trees: Any, features: Any, player: Ints) -> None: ...
    def add_values(self, columns: Columns, values: Floats, n_threads: int) -> None: ...
