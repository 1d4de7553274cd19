"""The temperature that turns vote sums into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from .._utils.types import Floats, Ints


def fit_temperature(votes: Floats, codes: Ints, weight: Floats) -> float:
    """The one of least log loss on held-out rows, with shape (n_rows, n_classes).

    The labels are smoothed by one row's worth, or flawless votes would call for a temperature of 0.
    """
    n_rows, n_classes = votes.shape
    wanted = np.full(votes.shape, 1 / (n_classes * (n_rows + 1)))
    wanted[np.arange(n_rows), codes] += n_rows / (n_rows + 1)
    wanted *= weight[:, None] / weight.mean()
    # The search is over multiples of the votes' usual spread, whatever the learning rate.
    spread = np.ptp(votes, axis=1).mean() or 1.0

    def loss(log_ratio: float) -> float:
        return -(wanted * log_softmax(votes / (spread * np.exp(log_ratio)), axis=1)).sum()

    found = minimize_scalar(loss, bounds=(-6, 6), method="bounded", options={"xatol": 1e-7})
    return float(spread * np.exp(round(found.x, 3)))
