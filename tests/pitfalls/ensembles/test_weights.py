"""Weights, in the ensembles of any estimators."""

import numpy as np
import pandas as pd
import pytest
from ensembles import ensemble, every_ensemble
from estimators import mixed_table, scores, target_for
from numpy.testing import assert_allclose


@every_ensemble
def test_weights_are_relative(family, kind, rng):
    X, y = mixed_table(rng, 300)
    y, weight = target_for(kind, y), rng.integers(1, 5, len(y))
    expected = scores(ensemble(family, kind).fit(X, y, weight), X)
    for scale in (1e-6, 1e6):
        found = scores(ensemble(family, kind).fit(X, y, weight * scale), X)
        assert_allclose(found, expected, atol=1e-6)


@every_ensemble
def test_rows_of_weight_zero_shape_nothing(family, kind, rng):
    X, y = mixed_table(rng, 300)
    y, weight = target_for(kind, y) * 1.0, rng.random(len(y))
    wild = X[:90].assign(x=rng.normal(0, 1e9, 90), small="wild", gaps=np.inf)
    wild_y = np.full(90, 1e15 if kind == "Regressor" else 1.0)
    padded = ensemble(family, kind).fit(
        pd.concat([wild, X]), np.append(wild_y, y), np.append(np.zeros(90), weight)
    )
    assert_allclose(scores(padded, X), scores(ensemble(family, kind).fit(X, y, weight), X), 1e-7)


@every_ensemble
def test_impossible_weights_are_refused(family, kind):
    for weight in ([1, 1, -1, 1], [1, np.nan, 1, 1], [0] * 4):
        with pytest.raises(ValueError, match="sample_weight"):
            ensemble(family, kind).fit(np.eye(4), [0, 1, 0, 1], sample_weight=weight)
