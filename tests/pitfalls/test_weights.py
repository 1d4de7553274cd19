import numpy as np
import pandas as pd
import pytest
from estimators import (
    both_kinds,
    every_family,
    make,
    mixed_table,
    quick,
    scores,
    target_for,
    with_small_forests,
)
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = [every_family, pytest.mark.usefixtures("one_thread")]


@both_kinds
@pytest.mark.parametrize("scale", [1e-6, 1e6, 1e305])
def test_weights_are_relative(family, kind, scale, rng):
    X, y = mixed_table(rng)
    y, weight = target_for(kind, y), rng.integers(1, 5, len(y))
    plain, scaled = (
        quick(family, kind).fit(X, y, sample_weight=w) for w in (weight, weight * scale)
    )
    assert_allclose(scores(scaled, X), scores(plain, X), atol=1e-7)


@both_kinds
def test_rows_of_weight_zero_shape_nothing(family, kind, rng):
    X, y = mixed_table(rng)
    y, weight = target_for(kind, y) * 1.0, rng.random(len(y))
    wild = pd.DataFrame(
        {
            "x": rng.normal(0, 1e9, 90),
            "small": [f"w{i}" for i in range(90)],
            "gaps": np.inf,
            "large": "a",
        }
    )
    padded = with_small_forests(family, kind).fit(
        pd.concat([wild, X]), np.append(np.full(90, 1e15), y), np.append(np.zeros(90), weight)
    )
    assert_array_equal(
        scores(padded, X), scores(with_small_forests(family, kind).fit(X, y, weight), X)
    )


@both_kinds
@pytest.mark.parametrize(
    "weight", [[1, 1, -1, 1], [1, np.nan, 1, 1], [1, np.inf, 1, 1], [0] * 4, [1, 1], list("abcd")]
)
def test_impossible_weights_are_refused(family, kind, weight):
    with pytest.raises(ValueError, match="sample_weight"):
        quick(family, kind).fit(np.eye(4), [0, 1, 0, 1], sample_weight=weight)


@both_kinds
def test_one_huge_weight_does_not_count_as_rows(family, kind, rng):
    X, y = mixed_table(rng)
    weight, model = np.append(1e6, np.ones(len(y) - 1)), quick(family, kind)
    if family == "AdaBoost":
        model.set_params(estimator=make("DecisionTree", kind, min_samples_leaf=9), resample=False)
    else:
        model.set_params(min_samples_leaf=9)
    if "bootstrap" in model.get_params():  # or nearly every draw would be that row
        model.set_params(bootstrap=False)
    model.fit(X, target_for(kind, y), weight)
    tree = np.ravel(getattr(model, "estimators_", [model]))[0].tree_
    assert tree.n_leaves > 1
    assert tree.n_node_samples.min() >= 9
