"""Between raw scores and predictions. Arrays here have shape (n_outputs, n_rows)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._utils.types import Floats

# Keeps the raw score of a certain prediction finite, and within reach of the trees.
LEAST_PROBABILITY = 1e-9


class Link(NamedTuple):
    to_raw: Callable[[Floats], Floats]
    to_prediction: Callable[[Floats], Floats]


def _logit(probability: Floats) -> Floats:
    return logit(np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


def _log(mean: Floats) -> Floats:
    return np.log(np.maximum(mean, 1e-300))


def _exp(raw: Floats) -> Floats:
    return np.exp(np.minimum(raw, 700))


def _centred_log(probability: Floats) -> Floats:
    raw = np.log(np.maximum(probability, LEAST_PROBABILITY))
    return raw - raw.mean(axis=0)


def _softmax(raw: Floats) -> Floats:
    odds = np.exp(raw - raw.max(axis=0))
    return odds / odds.sum(axis=0)


IDENTITY = Link(lambda prediction: prediction, lambda raw: raw)
LOG = Link(_log, _exp)
LOGIT = Link(_logit, expit)
HALF_LOGIT = Link(lambda probability: _logit(probability) / 2, lambda raw: expit(2 * raw))
SOFTMAX = Link(_centred_log, _softmax)
MARGIN = Link(lambda probability: 2 * probability - 1, lambda raw: (raw + 1) / 2)
