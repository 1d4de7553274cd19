import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import make
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import TimeSeriesSplit

from sklearn_ensembles._data.text import is_free_text
from sklearn_ensembles._meta.automatic import portfolio


@pytest.fixture(autouse=True)
def few_members(monkeypatch):
    monkeypatch.setattr(portfolio, "NAMES", ("boosting", "linear"))


def reviews(rng, n_rows=500, joint=" ", alphabet="abcdefghijklmnopqrstuvwxyz"):
    """Eight words each. Ten of the 200 words speak for the product, and ten against it."""
    words = np.array(["".join(own) for own in rng.choice(list(alphabet), (200, 4))])
    drawn = np.c_[rng.integers(20, size=(n_rows, 3)), rng.integers(20, 200, (n_rows, 5))]
    liking = (drawn < 10).sum(axis=1)
    texts = [joint.join(rng.permutation(own)) for own in words[drawn]]
    return pd.DataFrame({"review": texts, "age": rng.normal(size=n_rows)}), liking


@pytest.mark.parametrize(
    "script", [{}, {"joint": "", "alphabet": list(map(chr, range(0x4E00, 0x4F00)))}]
)
def test_reviews_count_where_the_trees_warn(script, rng):
    X, liking = reviews(rng, **script)
    y = liking > 1
    with pytest.warns(UserWarning, match="For free text, use AutoEnsembleClassifier"):
        make("GradientBoosting", "Classifier", n_estimators=1).fit(X, y)
    model = make("AutoEnsemble", "Classifier", cv=3).fit(X[:400], y[:400])
    assert roc_auc_score(y[400:], model.predict_proba(X[400:])[:, 1]) > 0.9


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_text_and_numbers_act_together(kind, rng):
    X, liking = reviews(rng, 900)
    y = (liking > 1) * 2 + (X["age"] > 0)
    assert make("AutoEnsemble", kind, cv=3).fit(X[:700], y[:700]).score(X[700:], y[700:]) > 0.8


def test_the_trees_do_not_trust_words_that_say_nothing(rng):
    X, _ = reviews(rng, 900)
    y = X["age"] + rng.normal(size=900)
    model = make("AutoEnsemble", "Regressor").fit(X[:400], y[:400])
    assert np.mean((model.predict(X[400:]) - y[400:]) ** 2) < 1.2
    assert_array_equal(model.predict(X), model.predict(X.assign(review="other words")))


@pytest.mark.parametrize("is_exact", [True, False])
def test_copies_of_a_text_are_held_out_together(is_exact, rng):
    X, _ = reviews(rng, 1200)
    y = X["age"] + rng.normal(size=1200) > 0
    rows = rng.permutation(np.arange(200).repeat(3))
    copies = X.iloc[rows].assign(age=lambda own: own["age"] + rng.normal(0, 0.3, 600))
    if not is_exact:
        copies["review"] += [f" user{i}" for i in range(600)]
    model = make("AutoEnsemble", "Classifier").fit(copies, y[rows])
    loss = log_loss(y[200:], model.predict_proba(X[200:]))
    assert loss < 0.55
    assert model.leaderboard_["out_of_fold_loss"][-1] == pytest.approx(loss, abs=0.1)


def test_in_time_order_the_words_learn_from_earlier_rows_only(rng):
    X, _ = reviews(rng, 800)
    day = np.arange(800) // 5
    X["review"] += [f" topic{own}" * 3 for own in day]
    y = rng.normal(size=160)[day]
    model = make("AutoEnsemble", "Regressor", cv=TimeSeriesSplit(4)).fit(X, y)
    assert model.leaderboard_["out_of_fold_loss"].min() > 0.8 * y[640:].var()


def test_text_reads_the_same_in_every_form_and_is_not_saved(rng):
    X, y = reviews(rng, 200)
    X.loc[::3, "review"] = None
    model = make("AutoEnsemble", "Regressor", cv=2).fit(X, y)
    expected = model.predict(X)
    for same in (X.astype({"review": "category"}), pl.from_pandas(X)):
        assert_allclose(clone(model).fit(same, y).predict(same), expected)
    assert_allclose(model.predict(X.assign(review=X["review"].str.upper() + " ")), expected)
    assert_allclose(model.predict(X[:1].assign(review=np.nan)), expected[:1])
    saved = pickle.dumps(model)
    assert X.loc[1, "review"].encode() not in saved
    assert_array_equal(pickle.loads(saved).predict(X), expected)


def test_text_is_left_out_if_there_is_no_time_for_it(rng):
    X, y = reviews(rng, 200)
    with pytest.warns(UserWarning, match="no time to read the free text"):
        model = make("AutoEnsemble", "Regressor", time_limit=1e-9).fit(X, y)
    assert_array_equal(model.predict(X), model.predict(X.assign(review="other words")))


@pytest.mark.parametrize("pattern", ["id{}", "{} kg", "3 Jan 19{:02}", "1 {:03}"])
def test_codes_numbers_and_dates_are_no_free_text(pattern):
    assert not is_free_text([pattern.format(i) for i in range(50)])
    assert is_free_text([f"{pattern.format(i)} is late again" for i in range(50)])
