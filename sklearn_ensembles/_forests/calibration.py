"""Recalibrates a forest's class shares p as (p + e) ** w, which keeps their order."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from .._utils.types import Floats, Ints

# Two numbers need no more rows than this.
MOST_ROWS = 20_000
# Where few rows say otherwise, log(e) and log(w) stay near these: hardly any change.
PRIOR = np.array([np.log(0.01), 0.0])
PRIOR_SPREAD = np.array([2.0, 0.5])
# w stays clear of zero, where all classes would tie.
BOUNDS = [(np.log(1e-6), np.log(10)), (np.log(0.05), np.log(20))]


def fit_calibration(shares: Floats, codes: Ints, weight: Floats) -> Floats:
    """The e and w of least log loss. `shares` has shape (n_classes, n_rows)."""
    rows = np.arange(len(codes))

    def loss_and_gradient(logs: Floats) -> tuple[float, Floats]:
        e, w = np.exp(logs)
        log_shares = np.log(shares + e)
        log_probabilities = log_softmax(w * log_shares, axis=0)
        errors = np.exp(log_probabilities)
        errors[codes, rows] -= 1
        errors *= weight * w
        distance = (logs - PRIOR) / PRIOR_SPREAD
        loss = (distance**2).sum() / 2 - (weight * log_probabilities[codes, rows]).sum()
        gradient = np.array([(errors * e / (shares + e)).sum(), (errors * log_shares).sum()])
        return loss / (1 + len(rows)), (gradient + distance / PRIOR_SPREAD) / (1 + len(rows))

    options = {"ftol": 1e-12, "gtol": 1e-7}
    found = minimize(loss_and_gradient, PRIOR, jac=True, bounds=BOUNDS, options=options)
    # Rounded, so that the optimiser's last wobbles do not show in the model.
    return np.exp(found.x.round(3))


def calibrated(shares: Floats, e: float, w: float) -> Floats:
    return softmax(w * np.log(shares + e), axis=0)
