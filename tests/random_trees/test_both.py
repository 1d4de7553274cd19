"""What holds for the isolation forest and for the embedding."""

import pickle

import numpy as np
import pytest
import sklearn
from estimators import WITHOUT_Y, categories_of_every_kind, mixed_table, quick, scores
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GroupKFold, cross_validate
from watchers import Collector

from sklearn_ensembles._core.vector import simd

pytestmark = pytest.mark.parametrize("name", WITHOUT_Y)
LARGEST = np.finfo(float).max


def make(name, **parameters):
    return quick(name, "", **parameters)


def test_threads_and_kernel_variants_give_the_same_bits(name, variant, rng):
    X = mixed_table(rng, 20_000)[0]
    large = {"max_samples": 0.5} if name == "IsolationForest" else {}
    found = [scores(make(name, n_jobs=n_jobs, **large).fit(X), X) for n_jobs in (2, 3)]
    simd.use_variant("portable")
    assert_array_equal(found, [scores(make(name, n_jobs=1, **large).fit(X), X)] * 2)


def test_every_layout_gives_the_same_model(name, frame, rng):
    X = rng.integers(-4, 5, (900, 4)) * (rng.random((900, 4)) < 0.4) / 2
    X[:2, 1] = np.nan
    expected = scores(make(name).fit(X), X)
    columns = frame({f"x{j}": X[:, j] for j in range(4)})
    for same in (sparse.csr_array(X), np.asfortranarray(X, np.float32), columns):
        assert_array_equal(scores(make(name).fit(same), same), expected)


@pytest.mark.parametrize(
    "values",
    [
        (20240103, 20240104),
        (0, 5e-324),
        (1, np.nextafter(1, 2)),
        (-LARGEST, LARGEST),
        (LARGEST, np.inf),
        (-np.inf, -LARGEST),
        (-np.inf, np.inf),
        (np.inf, np.nan),
        (1, np.nan),
    ],
    ids=str,
)
def test_every_tree_tells_two_values_apart(name, values):
    X = np.c_[[*values] * 3]
    for tree in make(name, n_estimators=30).fit(X):
        assert tree.get_n_leaves() == 2
        assert len(set(tree.apply(X))) == 2


def test_rows_of_weight_zero_shape_nothing_and_weights_are_relative(name, rng):
    X, _, new = categories_of_every_kind(rng)
    weight = rng.random(len(X)) * (np.arange(len(X)) >= 100)
    expected = scores(make(name).fit(X[100:], sample_weight=weight[100:]), new)
    X.loc[:99, ["x", "store"]] = [1e9, "never seen"]
    for factor in (1e-6, 1e6):
        model = make(name).fit(X, sample_weight=factor * weight)
        assert_allclose(scores(model, new), expected)
        assert np.min(model.estimators_samples_) >= 100


def test_a_warm_start_equals_one_fit(name, rng):
    X, _, new = categories_of_every_kind(rng, n_stores=300)
    model = make(name, n_estimators=4, warm_start=True).fit(X).set_params(n_estimators=10).fit(X)
    assert_array_equal(scores(model, new), scores(make(name).fit(X), new))
    assert_array_equal(model.estimators_samples_, make(name).fit(X).estimators_samples_)


def test_a_warm_start_learns_new_levels_and_leaves_the_earlier_trees(name, rng):
    X, _, new = categories_of_every_kind(rng)
    model = make(name, warm_start=True).fit(X)
    before = [tree.apply(new) for tree in model]
    model.set_params(n_estimators=20).fit(X.assign(plan=X["plan"].fillna("never seen")))
    assert_array_equal([tree.apply(new) for tree in model[:10]], before)
    still_unknown = new.replace({"plan": {"never seen": "other"}})
    assert any((tree.apply(new) != tree.apply(still_unknown)).any() for tree in model[10:])


def test_a_callback_sees_the_trees_so_far_and_can_stop(name, rng):
    X, collector = rng.random((300, 2)), Collector("tree", 4)
    model = make(name).set_callbacks(collector).fit(X)
    assert [len(one) for one in collector.models] == [1, 2, 3, 4, 4]
    assert len(model.estimators_samples_) == 4
    assert_array_equal(scores(model, X), scores(make(name, n_estimators=4).fit(X), X))


def test_verbose_shows_a_bar(name, capsys):
    make(name, verbose=1).fit(np.eye(3))
    assert "Growing trees" in capsys.readouterr().err


def test_a_failed_fit_changes_nothing(name, rng):
    X = mixed_table(rng)[0]
    model = make(name, categorical_features=["small"]).fit(X)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="categorical_features"):
        model.fit(X[["x"]])
    assert pickle.dumps(model) == before


def test_routed_groups_go_to_the_splitter_alone(name, rng):
    options = {"cv": GroupKFold(2), "params": {"groups": np.arange(40) % 4}, "error_score": "raise"}
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(make(name), rng.random((40, 2)), scoring=count_trees, **options)
    assert_array_equal(found["test_score"], [10, 10])


def count_trees(model, X, y=None):
    return len(model)
