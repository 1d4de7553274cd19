"""Lets a linear final estimator weigh the members' log-odds instead of their probabilities."""

from operator import methodcaller
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

# A member that claims certainty, as trees and neighbours do, counts as this close to it.
LEAST_PROBABILITY = 1e-3
# Around one half the result then moves as the probability does, and meets the same penalty.
SCALE = 0.25


def on_log_odds(final: Any, columns: list[int], is_sparse: bool) -> Pipeline:
    """`final` behind a step that turns these columns into log-odds.

    It is put together from other libraries' public parts, so a saved stack needs none of ours.
    """
    limits = {"a_min": LEAST_PROBABILITY, "a_max": 1 - LEAST_PROBABILITY}
    steps = [FunctionTransformer(methodcaller("toarray"))] if is_sparse else []
    steps += [FunctionTransformer(np.clip, kw_args=limits), FunctionTransformer(logit)]
    log_odds = ColumnTransformer(
        [("members", make_pipeline(*steps), columns)],
        remainder="passthrough",
        transformer_weights={"members": SCALE},
    )
    return Pipeline([("log_odds", log_odds.set_output(transform="default")), ("linear", final)])
