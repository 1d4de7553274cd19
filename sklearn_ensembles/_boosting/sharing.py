"""Trees that serve all classes at once (after SketchBoost: Iosipoi and Vakhrushev, 2022).

Each is grown on the gradients along one random direction among the classes. Its leaves then get a
Newton step for every class, so that what one tree finds helps them all.
"""

import math

import numpy as np

from .._core.draws import derive_key
from .._utils.types import Floats, Ints
from ..losses._classification import Softmax
from ..losses._objective import Objective
from .tree_settings import TreeSettings

# With fewer, a tree per class is as accurate.
FEWEST_CLASSES = 4
# A leaf that is sure of a class takes small steps, instead of ever larger scores.
LEAST_HESSIAN = 1e-3


def count_shared_trees(choice: bool | str, objective: Objective, n_classes: int) -> int:
    """Per round, so that it learns about as much as with a tree per class; 0 for no sharing."""
    is_possible = isinstance(objective, Softmax)
    if choice == "auto":
        choice = is_possible and n_classes >= FEWEST_CLASSES
    if not choice or n_classes == 2:
        return 0
    if not is_possible:
        raise ValueError("shared_trees=True needs loss='log_loss'. Leave it on 'auto'.")
    return math.ceil(math.sqrt(n_classes))


def draw_direction(key: int, n_classes: int) -> Floats:
    """Evenly spaced numbers in a random order, with sum 0 and length 1."""
    order = np.argsort([derive_key(key ^ 1, k) for k in range(n_classes)], kind="stable")
    direction = order - (n_classes - 1) / 2
    return direction / math.sqrt(n_classes * (n_classes**2 - 1) / 12)


def scale_for(n_rows: int) -> float:
    """A row's gradient and hessian are at most its weight, and the weights sum to `n_rows`."""
    return 2.0 ** (61 - n_rows.bit_length())


def newton_steps(sums: Ints, scale: float, settings: TreeSettings) -> Floats:
    """From `sum_pairs`, with shape (n_leaves, n_classes)."""
    gradient, hessian = np.ascontiguousarray(sums.T) / scale
    return settings.newton_steps(gradient, hessian, LEAST_HESSIAN)
