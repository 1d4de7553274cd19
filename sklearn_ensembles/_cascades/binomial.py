"""The exact binomial test behind every guarantee."""

import math
from typing import Any

import numpy as np
from scipy.special import bdtr

from .._utils.types import Floats


def p_value(n_mistakes: Any, n_rows: Any, max_rate: float) -> Floats:
    """The chance of so few mistakes if they were made at `max_rate`."""
    return bdtr(n_mistakes, n_rows, max_rate)


def rows_needed(max_rate: float, level: float) -> int:
    """The fewest rows that pass the test at this level, when none of them is a mistake."""
    return math.ceil(math.log(level) / math.log1p(-max_rate))


def mistakes_allowed(n_rows: int, max_rate: float, level: float) -> int:
    """The most mistakes that pass the test at this level, or -1 if the rows are too few."""
    return int((p_value(np.arange(n_rows), n_rows, max_rate) <= level).sum()) - 1
