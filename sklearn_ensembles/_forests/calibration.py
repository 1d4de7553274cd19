"""Recalibrates a forest's class fractions p as (p + e) ** w, which keeps their order."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .._core.types import Floats, Ints

# Enough to fit two parameters.
MOST_CALIBRATION_ROWS = 20_000
# A prior on log(e) and log(w), which keeps the calibration mild when there are few rows.
PRIOR = np.array([np.log(0.01), 0.0])
PRIOR_SPREAD = np.array([2.0, 0.5])
# Next to no calibration, but with a finite loss.
UNCALIBRATED = np.array([np.log(0.001), 0.0])
MOST_LOSS_RATIO = 1.1


def fit_calibration(fractions: Floats, codes: Ints, weight: Floats, checks: Floats) -> Floats:
    """The e and w that minimise the log loss. `fractions` has shape (n_classes, n_rows).

    Each row of `checks` is an alternative set of row weights. The result is shrunk towards no
    calibration until it raises the loss little under all of them.
    """
    found, rows = _minimize_loss(fractions, codes, weight), np.arange(len(codes))

    def losses(logs: Floats) -> Floats:
        e, w = np.exp(logs)
        return -(checks * log_softmax(w * np.log(fractions + e), axis=0)[codes, rows]).sum(axis=1)

    limits = MOST_LOSS_RATIO * losses(UNCALIBRATED)
    steps = np.linspace(found, UNCALIBRATED, 11)
    # Rounded, so that the optimiser's last wobbles do not show in the model.
    return np.exp(next(logs for logs in steps if (losses(logs) <= limits).all()).round(3))


def _minimize_loss(fractions: Floats, codes: Ints, weight: Floats) -> Floats:
    rows = np.arange(len(codes))
    weight = weight * len(rows) / (weight.sum() or 1)

    def loss_and_gradient(logs: Floats) -> tuple[float, Floats]:
        e, w = np.exp(logs)
        log_fractions = np.log(fractions + e)
        log_probabilities = log_softmax(w * log_fractions, axis=0)
        errors = np.exp(log_probabilities)
        errors[codes, rows] -= 1
        errors *= weight * w
        distance = (logs - PRIOR) / PRIOR_SPREAD
        loss = (distance**2).sum() / 2 - (weight * log_probabilities[codes, rows]).sum()
        gradient = np.array([(errors * e / (fractions + e)).sum(), (errors * log_fractions).sum()])
        return loss / (1 + len(rows)), (gradient + distance / PRIOR_SPREAD) / (1 + len(rows))

    # At w = 0 all classes would tie. A w above the limit gains almost nothing on independent rows,
    # and is a sign that near duplicates of the out-of-bag rows are in the trees' samples.
    bounds = np.log([(1e-6, 10), (0.05, 2 if len(fractions) == 2 else 5)])
    options = {"ftol": 1e-12, "gtol": 1e-7}
    return minimize(loss_and_gradient, PRIOR, jac=True, bounds=bounds, options=options).x
