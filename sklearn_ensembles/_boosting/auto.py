"""What `n_estimators="auto"` does: find the number of rounds on held-out rows."""

from itertools import islice

import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.held_out import hold_out
from .._utils.stopping import EarlyStopping, default_patience
from .run import Draws, Plan, Run

N_FOLDS = 5
# The first few of the folds are enough, once they hold this many rows.
ENOUGH_HELD_OUT_ROWS = 2_000
# Fewer rows than this cannot tell one number of rounds from another.
MIN_ROWS = 15
ROUNDS_WITHOUT_SEARCH = 100


def most_rounds(learning_rate: float) -> int:
    return round(200 / min(max(learning_rate, 0.01), 1.0))


def find_rounds(plan: Plan, data: Dataset, tol: float) -> int:
    """Boost on a few folds side by side, until their mean held-out loss stops falling."""
    n_folds = min(N_FOLDS, -(-N_FOLDS * ENOUGH_HELD_OUT_ROWS // len(data)))
    key = derive_key(plan.key, Draws.HELD_OUT)
    splits = hold_out(len(data), data.classes, data.groups, 1 / N_FOLDS, n_folds, key)
    if len(data) < MIN_ROWS or not splits:
        return ROUNDS_WITHOUT_SEARCH

    runs = [Run(plan, data.take(train), data.take(held_out)) for train, held_out in splits]
    stopping = EarlyStopping(default_patience(plan.trees.learning_rate), tol)
    side_by_side = zip(*(run.rounds() for run in runs), strict=True)
    for losses in islice(side_by_side, most_rounds(plan.trees.learning_rate)):
        if stopping.should_stop(float(np.mean([fold.validation for fold in losses]))):
            break
    return max(stopping.best_round, 1)
