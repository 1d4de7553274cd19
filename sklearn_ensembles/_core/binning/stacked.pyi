from .columns import Columns

class StackedColumns(Columns):
    def __init__(self, tables: list[Columns], n_columns: int) -> None: ...
