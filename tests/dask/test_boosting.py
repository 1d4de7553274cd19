"""Boosting on rows that are spread over worker processes."""

import os
import pickle
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import assert_same_model, cluster_of, count_shards, soon, spread
from estimators import categories_of_every_kind, stores
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from sklearn_ensembles import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn_ensembles.dask import DaskGradientBoostingClassifier as Classifier
from sklearn_ensembles.dask import DaskGradientBoostingRegressor as Regressor
from sklearn_ensembles.dask import _learner
from sklearn_ensembles.losses import Loss

N_ROWS = 3000
random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "normal": random.normal(size=N_ROWS),
        "gaps": np.where(random.random(N_ROWS) < 0.2, np.nan, random.random(N_ROWS)),
        "count": random.poisson(3, N_ROWS),
        "rare": (random.random(N_ROWS) < 0.008) * random.random(N_ROWS),
        "town": random.choice(np.array(["Bari", "Lund", "Metz", None]), N_ROWS),
        "size": pd.Categorical(np.sort(random.integers(0, 5, N_ROWS))),  # few in any partition
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, N_ROWS), "D"),
    }
)
X.loc[: N_ROWS // 7, "town"] = None  # in all of the first partition
NUMBERS = X.iloc[:, :4].to_numpy()
y = X["normal"] + X["gaps"].isna() + (X["town"] == "Lund") + random.normal(size=N_ROWS)
y += np.sin(X["count"]) + X["size"].cat.codes % 2 + (X["day"] > "2024-02-10")
LABELS = pd.Series(np.array(["low", "middle", "high"])[np.digitize(y, [1, 2])])
WEIGHT = pd.Series(random.exponential(size=N_ROWS) * (random.random(N_ROWS) < 0.9))
QUICK = {"n_estimators": 4, "random_state": 0}
TWO_ROUNDS = QUICK | {"n_estimators": 2}
# For tests in which the size of the trees plays no part. Each level costs a round trip.
SMALL = QUICK | {"max_leaf_nodes": 6}


@pytest.fixture(scope="module")
def client():
    with cluster_of(3, direct_to_workers=True) as client:
        yield client


def local_twin(model):
    kind = (
        GradientBoostingClassifier if isinstance(model, Classifier) else GradientBoostingRegressor
    )
    return kind(**model.get_params())


def assert_fits_as_locally(client, model, *tables, **placement):
    model.fit(*spread(client, *tables, **placement))
    assert_same_model(model, local_twin(model).fit(*tables), weights_too=False)


def n_busy(client):
    return sum(n > 0 for n in client.run(count_shards).values())


@pytest.mark.parametrize("n_workers", [1, 2, 3])
def test_the_trees_are_the_local_ones_at_any_number_of_workers(client, n_workers):
    model, used = Regressor(**TWO_ROUNDS), []
    assert soon(lambda: n_busy(client) == 0)
    tables = spread(client, X, y, n_workers=n_workers)
    model.fit(*tables, monitor=lambda number, *_: number == 0 and used.append(n_busy(client)))
    assert used == [n_workers]
    assert_same_model(model, local_twin(model).fit(X, y))


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (Classifier(max_leaf_nodes=8), LABELS),
        (Classifier(loss="exponential", class_weight={True: 3}), y > 1),
        (Classifier(class_weight={"middle": 0}, init="zero", max_depth=3), LABELS),
        (Classifier(shared_trees=True, l2_regularization=1, max_depth=3), LABELS),
        (Classifier(max_depth=3), np.digitize(y, np.quantile(y, [0.2, 0.4, 0.6, 0.8]))),
        (Regressor(loss="tweedie", l1_regularization=1, l2_regularization=2), np.exp(y)),
        (Regressor(max_leaf_nodes=90, min_samples_leaf=2, max_bins=1000, n_jobs=2), y),
        (Regressor(subsample=0.5, max_features=0.5, splitter="random"), y),
        (Regressor(monotonic_cst={"count": 1}, interaction_cst="pairwise"), y),
        (Regressor(categorical_features=["count"], max_depth=4), pd.DataFrame({"a": y, "b": y**2})),
        (Regressor(min_samples_leaf=N_ROWS), y),
        (Regressor(split_subsample=0.3, subsample=0.8), y),
        (Classifier(split_subsample=0.3, shared_trees=True, max_leaf_nodes=8), LABELS),
    ],
    ids=lambda case: repr(case)[20:70] if hasattr(case, "fit") else "",
)
def test_losses_weights_and_settings_give_the_local_trees(client, model, target):
    assert_fits_as_locally(client, model.set_params(**TWO_ROUNDS), X, target, WEIGHT)


def test_balanced_classes_give_the_local_trees(client):
    assert_fits_as_locally(client, Classifier(class_weight="balanced", **SMALL), X, y > 3)


def test_histograms_that_take_several_trips_give_the_local_trees(client, monkeypatch):
    monkeypatch.setattr(_learner, "MOST_BYTES_PER_TRIP", 1)
    assert_fits_as_locally(client, Regressor(**TWO_ROUNDS), X, y)


def test_arrays_may_be_chunked_by_column_and_unlike_each_other(client):
    model = Regressor(**SMALL).fit(da.from_array(NUMBERS, (700, 3)), da.from_array(y.values, 1100))
    assert_same_model(model, local_twin(model).fit(NUMBERS, y))


@pytest.mark.parametrize("split_subsample", [1.0, 0.5])
def test_a_worker_may_hold_only_empty_or_weightless_partitions(client, split_subsample):
    weight = WEIGHT.where(WEIGHT.index >= 50, 0)
    wild = X.assign(town=X["town"].where(weight > 0, "Atlantis"))
    model = Regressor(subsample=0.7, split_subsample=split_subsample, **SMALL)
    cuts = [0, 0, 0, 50, 900, 2000, 2000]
    assert_fits_as_locally(client, model, wild, y, weight, n_workers=3, cuts=cuts)


def test_each_worker_may_see_only_one_class(client):
    order = LABELS.argsort()
    cuts = LABELS.value_counts().sort_index().cumsum().tolist()[:2]
    tables = X.iloc[order], LABELS.iloc[order]
    assert_fits_as_locally(client, Classifier(**SMALL), *tables, n_workers=3, cuts=cuts)


def test_it_stops_on_a_validation_collection_where_a_local_fit_does(client):
    model = Regressor(learning_rate=0.7, max_depth=3, n_iter_no_change=3, random_state=0)
    names, held_out = ("X_val", "y_val", "sample_weight_val"), [t[2000:] for t in (X, y, WEIGHT)]
    # Two of the workers have validation rows only.
    model.fit(
        *spread(client, X[:2000], y[:2000], WEIGHT[:2000], n_workers=1),
        **dict(zip(names, spread(client, *held_out, n_workers=3), strict=True)),
    )
    expected = local_twin(model).fit(
        X[:2000], y[:2000], WEIGHT[:2000], **dict(zip(names, held_out, strict=True))
    )
    assert 1 < model.n_estimators_ < 20
    assert_same_model(model, expected, weights_too=False)


def test_large_categories_held_out_rows_and_samples_do_not_depend_on_the_spread(client):
    table = X.assign(shop=[f"s{i % 60}" for i in range(N_ROWS)])
    model = Classifier(subsample=0.8, n_iter_no_change=2, class_weight="balanced", **TWO_ROUNDS)
    first, *others = (
        clone(model).fit(*spread(client, table, LABELS, WEIGHT, n_workers=n, cuts=cuts))
        for n, cuts in [(1, []), (2, [1, 1700]), (3, [130, 131, 2000, 2900])]
    )
    assert len(first._model.sum.features.lookup_value)
    for other in others:
        assert_same_model(other, first)


def test_large_categories_are_learnt_and_do_not_leak_the_target(client, rng):
    shop, noise = rng.integers(0, 100, N_ROWS), rng.integers(0, 1500, N_ROWS)
    table = pd.DataFrame({"shop": shop, "noise": noise}).astype("category")
    target = pd.Series(rng.normal(size=100)[shop] + rng.normal(size=N_ROWS))
    model = Regressor(n_estimators=12, learning_rate=0.3, max_leaf_nodes=6, random_state=0)
    model.fit(*spread(client, table[:2000], target[:2000]))
    expected = local_twin(model).fit(table[:2000], target[:2000])
    assert model.feature_importances_[0] > 0.9
    assert model.train_score_[-1] > 0.85  # the variance of the noise is 1
    unseen = table[2000:], target[2000:]
    assert model.score(*unseen) == pytest.approx(expected.score(*unseen), abs=0.03)


def test_warm_start_gives_the_model_of_one_fit(client):
    tables = spread(client, X.assign(shop=[f"s{i % 60}" for i in range(N_ROWS)]), y, WEIGHT)
    model = Regressor(subsample=0.8, warm_start=True, **TWO_ROUNDS).fit(*tables)
    model.predict(X.assign(shop="s1"))
    model.set_params(n_estimators=4).fit(*tables)
    assert_same_model(model, clone(model).fit(*tables))


def test_the_defaults_find_the_rounds_and_come_near_the_local_loss(client):
    train, test = (X[:2000], y[:2000] > 1), (X[2000:], y[2000:] > 1)
    model = Classifier(learning_rate=0.3, random_state=0).fit(*spread(client, *train))
    assert model.n_estimators_ == model.validation_score_.argmin() + 1
    ours, local = (
        log_loss(test[1], one.predict_proba(test[0]))
        for one in (model, local_twin(model).fit(*train))
    )
    assert ours < 1.1 * local


def test_twenty_rows_are_learnt_with_the_defaults(client):
    table, target = np.arange(20.0)[:, None], np.arange(20) > 9
    assert Classifier().fit(*spread(client, table, target, n_workers=1)).score(table, target) == 1


def test_a_class_of_one_row_is_never_held_out(client):
    labels = np.r_[np.zeros(N_ROWS - 10, int), np.arange(1, 11)]
    model = Classifier(n_estimators=1, max_depth=1, n_iter_no_change=1, validation_fraction=0.9)
    model.fit(*spread(client, NUMBERS, labels))
    assert model.init_.class_prior_.min() > 1e-3


def test_parquet_files_that_dask_would_merge_for_one_column_stay_aligned(client, tmp_path):
    dd.from_pandas(X.assign(y=y), npartitions=12).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    model = Regressor(**SMALL).fit(frame.drop(columns="y"), frame["y"])
    assert_array_equal(model.predict(X), local_twin(model).fit(X, y).predict(X))


@pytest.fixture(scope="module")
def classifier(client):
    return Classifier(**SMALL).fit(*spread(client, X, LABELS))


def test_a_frame_gets_lazy_predictions_with_its_index(client, classifier):
    table = X.set_axis(X.index * 2)
    (rows,) = spread(client, table, cuts=[0, 1, 500])
    labels = classifier.predict(rows)
    assert isinstance(labels, dd.Series)
    assert labels.dtype == labels.compute().dtype
    assert_series_equal(labels.compute(), pd.Series(classifier.predict(X), table.index))
    for method in ("predict_proba", "predict_log_proba", "decision_function"):
        predict = getattr(classifier, method)
        expected = pd.DataFrame(predict(X), table.index, classifier.classes_)
        assert_frame_equal(predict(rows).compute(), expected)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=N_ROWS, freq="h", name="hour"),
        pd.date_range("2024-01-01", periods=N_ROWS, freq="h", tz="Europe/Oslo"),
        pd.Index([f"row {number:04}" for number in range(N_ROWS)], name="id"),
    ],
    ids=["dates", "zoned dates", "text"],
)
def test_lazy_predictions_are_selected_and_written_by_their_index(classifier, index, tmp_path):
    rows = dd.from_pandas(X.set_axis(index), npartitions=3)
    lazy = classifier.predict_proba(rows)
    expected = pd.DataFrame(classifier.predict_proba(X), index, classifier.classes_)
    for found in (lazy, classifier.predict(rows)):
        assert (found.index.dtype, found.index.name) == (rows.index.dtype, index.name)
    some = slice(index[900], index[1100])
    assert_frame_equal(lazy.loc[some].compute(), expected.loc[some], check_freq=False)
    lazy.to_parquet(tmp_path)
    assert_frame_equal(dd.read_parquet(tmp_path).compute(), expected, check_freq=False)


def test_lazy_predictions_are_resampled_by_their_dates(classifier):
    table = X.set_axis(pd.date_range("2024-01-01", periods=N_ROWS, freq="h"))
    lazy = classifier.predict_proba(dd.from_pandas(table, npartitions=3))
    expected = pd.DataFrame(classifier.predict_proba(X), table.index, classifier.classes_)
    assert_frame_equal(lazy.resample("D").max().compute(), expected.resample("D").max())
    assert_frame_equal(lazy.loc["2024-02"].compute(), expected.loc["2024-02"])


@pytest.mark.parametrize(
    ("kind", "target", "method"),
    [
        (Classifier, y.values > 1, "predict"),
        (Classifier, y.values > 1, "predict_proba"),
        (Classifier, y.values > 1, "decision_function"),
        (Regressor, NUMBERS[:, [0, 2]], "predict"),
    ],
)
def test_an_array_gets_lazy_predictions_of_known_shape(client, kind, target, method):
    predict = getattr(
        kind(n_estimators=1, max_depth=2).fit(*spread(client, NUMBERS, target)), method
    )
    lazy, expected = predict(da.from_array(NUMBERS, ((0, 9, N_ROWS - 9), 3))), predict(NUMBERS)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(lazy.compute(), expected)


def test_scores_on_the_workers_are_the_local_ones(client, classifier):
    targets = pd.DataFrame({"a": y + 1e9, "b": y**2})
    regressor = Regressor(**SMALL).fit(*spread(client, X, targets))
    for model, target in [(classifier, LABELS), (regressor, targets)]:
        found = model.score(*spread(client, X, target, WEIGHT, cuts=[0, 700]))
        assert_allclose(found, model.score(X, target, WEIGHT), rtol=1e-6)


def test_to_local_gives_the_ordinary_estimator(classifier):
    saved = pickle.dumps(classifier.to_local())
    assert b"dask" not in saved
    local = pickle.loads(saved)
    assert type(local) is GradientBoostingClassifier
    assert_array_equal(local.predict_proba(X), classifier.predict_proba(X))
    local.set_params(warm_start=True, n_estimators=6).fit(X, LABELS)
    assert_same_model(local, clone(local).fit(X, LABELS))
    assert classifier.n_estimators_ == 4
    with pytest.raises(NotFittedError):
        Classifier().to_local()


def test_methods_that_would_gather_the_rows_refuse(client, classifier):
    with pytest.raises(TypeError, match="bring all of X to the client"):
        classifier.apply(*spread(client, X))


class Squared(Loss):
    def loss(self, y, raw):
        return (raw - y) ** 2 / 2

    def gradient(self, y, raw):
        return raw - y


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (Regressor(loss="huber"), "loss='huber'"),
        (Regressor(loss="quantile"), "loss='quantile'"),
        (Regressor(loss="absolute_error"), "loss='absolute_error'"),
        (Regressor(loss=Squared()), "loss=.*Squared"),
        (Classifier(loss="hinge"), "loss='hinge'"),
        (Regressor(init=DummyRegressor()), "an estimator as init"),
        (Regressor(offset_column=0), "offset_column"),
        (Classifier(scoring="roc_auc"), "scoring"),
        (Classifier(), "multilabel targets"),
        (Regressor(cv=3), "cv"),
        (Regressor(category_pairs=True), "category_pairs"),
        (Regressor(ccp_alpha=0.1), "ccp_alpha"),
        (Regressor(min_weight_fraction_leaf=0.1), "min_weight_fraction_leaf"),
        (Regressor(), "groups"),
    ],
)
def test_what_cannot_be_distributed_is_refused_by_name(model, name):
    target = da.from_array(NUMBERS > 1 if name == "multilabel targets" else y.values > 1)
    with pytest.raises(ValueError, match=f"does not support {name}"):
        model.fit(da.from_array(NUMBERS), target, groups=target if name == "groups" else None)


def test_bad_input_is_named(client):
    rows, target = spread(client, X, y)
    with pytest.raises(TypeError, match="y must be a Dask"):
        Regressor().fit(rows, y)
    with pytest.raises(ValueError, match="X has 4 partitions, but y has 1"):
        Regressor().fit(rows, target.repartition(npartitions=1))
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        Regressor().fit(rows, target[target > 0])
    with pytest.raises(ValueError, match="X has no rows"):
        Regressor().fit(rows, target, target * 0)
    with pytest.raises(ValueError, match="one class only"):
        Classifier().fit(rows, target > 99)
    with pytest.raises(ValueError, match="needs y to be non-negative"):
        Regressor(loss="poisson").fit(rows, target)
    with pytest.raises(ValueError, match="y_val has labels that the model was not trained on"):
        Classifier().fit(rows, target > 1, X_val=rows, y_val=target.round())
    with pytest.raises(ValueError, match="drew no rows in one round"):
        Regressor(subsample=1e-12, **QUICK).fit(rows, target)
    with pytest.raises(ValueError, match="sparse chunks"):
        Regressor().fit(da.ones((9, 2)).map_blocks(sparse.csr_array, dtype=float), da.ones(9))
    mixed = pd.DataFrame({"code": np.array([1, 2, "a", "b"], object)})
    with pytest.raises(ValueError, match="Column 'code' holds categories in some partitions"):
        Regressor().fit(*spread(client, mixed, y[:4], cuts=[2]))


def test_rows_that_were_shuffled_apart_are_refused(client, classifier):
    rows, target = spread(client, X, LABELS)
    shuffled = target.map_partitions(lambda part: part[::-1])
    for method in (Classifier().fit, classifier.score):
        with pytest.raises(ValueError, match="y has the index of X in another order"):
            method(rows, shuffled)
    assert classifier.score(rows, target.reset_index(drop=True)) == classifier.score(X, LABELS)


def test_filtered_parquet_with_arrow_strings_and_unknown_categories(client, tmp_path):
    labels = np.array(list("abcde"))[np.digitize(y, np.quantile(y, [0.2, 0.4, 0.6, 0.8]))]
    table = X[["normal", "town"]].assign(grade=X["size"].astype(str), label=labels)
    dd.from_pandas(table, npartitions=4).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path, dtype_backend="pyarrow").astype({"grade": "category"})
    frame = frame[frame["normal"] > -1]
    rows, target = frame.drop(columns="label"), frame["label"]
    model = Classifier(**SMALL).fit(rows, target)
    expected = local_twin(model).fit(rows.compute(), target.compute())
    assert_array_equal(model.predict_proba(rows).compute(), expected.predict_proba(rows.compute()))


def test_a_text_column_of_identifiers_is_warned_of(client):
    with pytest.warns(UserWarning, match="'id' is text that differs in nearly every row"):
        Regressor(n_estimators=1).fit(*spread(client, X.assign(id=X.index.map("r{}".format)), y))


def test_a_partition_that_cannot_be_computed_raises_its_own_error(client):
    rows, target = spread(client, X, y)
    with pytest.raises(ZeroDivisionError):
        Regressor().fit(rows.map_partitions(lambda part: 1 / 0, meta=X), target)


def fail(*arguments):
    raise ZeroDivisionError


def press_ctrl_c(*arguments):
    """A moment later, so that it comes while a tree is being grown."""
    signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    if not signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.setitimer(signal.ITIMER_REAL, 0.005)


@pytest.mark.parametrize(
    ("last_target", "monitor", "error"),
    [
        (0, fail, ZeroDivisionError),
        (0, press_ctrl_c, KeyboardInterrupt),
        (np.inf, None, ValueError),
    ],
    ids=["on the client", "Ctrl-C", "on a worker"],
)
def test_a_failure_frees_the_workers_and_keeps_no_model(client, last_target, monitor, error):
    tables = spread(client, X, y.where(y.index < N_ROWS - 1, last_target))
    model = Regressor(n_estimators=1000)
    # The traceback is kept, as in a notebook, and with it every frame of the fit.
    with pytest.raises(error) as kept:
        model.fit(*tables, monitor=monitor)
    assert soon(lambda: n_busy(client) == 0), kept
    held = [key for keys in client.has_what().values() for key in keys]
    assert not [key for key in held if "together" in str(key).lower()]
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("n_distinct", [150, 1500])
def test_copies_are_held_out_together_wherever_they_lie(client, n_distinct, rng):
    rows = rng.permutation(np.arange(3 * n_distinct) // 3)
    X, y = rng.normal(size=(n_distinct, 4))[rows], rng.normal(size=n_distinct)[rows]
    model = Regressor(cv=None, learning_rate=0.3, random_state=0).fit(*spread(client, X, y))
    assert model.validation_score_[-1] > 0.6 * y.var()
    other = clone(model).fit(*spread(client, X, y, n_workers=3, cuts=[5, 100, 101]))
    assert_same_model(other, model)


def test_new_people_are_judged_by_the_other_columns(client, rng):
    person, trait = rng.integers(400, size=3200), rng.normal(size=400)
    X = pd.DataFrame({"id": pd.Categorical(person), "x": trait[person] + rng.normal(size=3200)})
    is_known, y = person < 250, pd.Series(trait[person] > 0)
    model = Classifier(learning_rate=0.3, random_state=0).fit(
        *spread(client, X[is_known], y[is_known])
    )
    assert log_loss(y[~is_known], model.predict_proba(X[~is_known])) < 0.62


def test_a_class_that_comes_in_one_stretch_is_trained_on(client, rng):
    y = 1 * (abs(np.arange(2000) - 530) < 30)
    X = rng.normal(size=(2000, 4)) + [4, 0, 0, 0] * y[:, None]
    tables, new = spread(client, X, y), rng.normal(size=(200, 4)) + np.array([4, 0, 0, 0])
    for seed in range(6):
        model = Classifier(learning_rate=0.5, max_depth=2, random_state=seed)
        assert model.fit(*tables).predict(new).mean() > 0.7


def test_many_ordered_and_new_categories_and_iso_dates_are_read_as_locally(client, rng):
    table, target, new = categories_of_every_kind(rng)
    model = Regressor(**QUICK, warm_start=True, min_samples_leaf=5)
    local, second = local_twin(model), (new.assign(size=table["size"]), target[: len(new)])
    for n_rounds, (rows, own) in [(4, (table, target)), (8, second)]:
        tables = spread(client, rows, pd.Series(own))
        model.set_params(n_estimators=n_rounds).fit(*tables)
        assert (
            model._model.schema
            == local.set_params(n_estimators=n_rounds).fit(rows, own)._model.schema
        )
    assert "never seen" in model._model.schema.levels(0)
    assert 0 in model._model.sum.features.large_native_columns


def test_each_store_gets_its_own_slope(client, rng):
    table, target = stores(rng, 60, 9000)
    model = Regressor(n_estimators=14, learning_rate=0.3, random_state=0)
    model.fit(*spread(client, table[:6000], pd.Series(target[:6000])))
    assert model.to_local().score(table[6000:], target[6000:]) > 0.8


def test_shares_fit_as_locally(client):
    assert_fits_as_locally(client, Regressor(loss="log_loss", **SMALL), X, 1 / (1 + np.exp(-y)))


def test_outputs_with_gaps_are_refused(client):
    outputs = pd.DataFrame({"first": y, "second": X["gaps"]})
    with pytest.raises(ValueError, match="NaN, which a fit on a cluster cannot skip"):
        Regressor(**QUICK).fit(*spread(client, X, outputs))


def test_default_tweedie_predictions_add_up_to_the_total(client):
    amounts = (WEIGHT * (y > 3)).rename("amount")
    model = Regressor(loss="tweedie", learning_rate=0.3, random_state=0)
    model.fit(*spread(client, X, amounts))
    assert model.predict(X).sum() == pytest.approx(amounts.sum(), rel=0.05)


def test_a_balanced_interaction_is_learnt(client):
    corners = pd.DataFrame(np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (60, 1)), columns=["a", "b"])
    odd = corners["a"] ^ corners["b"]
    assert Classifier(**QUICK).fit(*spread(client, corners, odd)).score(corners, odd) == 1
