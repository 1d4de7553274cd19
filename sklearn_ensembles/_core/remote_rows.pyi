from .._utils.types import Floats
from .columns import Columns

class StackedColumns(Columns):
    def __init__(self, tables: list[Columns], n_columns: int) -> None: ...

def uniform_draws(key: int, first_row: int, n_rows: int) -> Floats: ...
