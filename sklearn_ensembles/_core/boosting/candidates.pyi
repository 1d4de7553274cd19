from ..types import Ints

class Candidates:
    def __init__(
        self,
        column: Ints,
        n_columns: int,
        n_sampled: int,
        groups: list[list[int]],
        max_columns_per_branch: int,
    ) -> None: ...
