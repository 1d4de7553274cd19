from ..types import Floats
from .criteria import Criterion

class AbsoluteError(Criterion):
    def __init__(self, y: Floats, n_bins: int) -> None: ...
