"""What the ensembles that send each row its own way do alike: cascades and metaclasses."""

import pickle
import pickletools

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from cascade_stubs import Spy
from member_stubs import Broken, blobs, parametrize_with_distinct_checks
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from sklearn_ensembles import (
    CascadeClassifier,
    DecisionTreeClassifier,
    MetaclassStackingClassifier,
    OneVsRestCascadeClassifier,
)
from sklearn_ensembles.inspection import member_report

pytestmark = pytest.mark.filterwarnings("ignore:No row will leave")


def cascade(member, **parameters):
    return CascadeClassifier([("estimator", member), ("last", member)], max_risk=0.3, **parameters)


MAKERS = [cascade, OneVsRestCascadeClassifier, MetaclassStackingClassifier]
CLASSES = [CascadeClassifier, OneVsRestCascadeClassifier, MetaclassStackingClassifier]
every_maker = pytest.mark.parametrize("make", MAKERS)
every_class = pytest.mark.parametrize("cls", CLASSES)
TREE = DecisionTreeClassifier(max_depth=3)
LINEAR = LogisticRegression(solver="newton-cholesky", tol=1e-10)


@parametrize_with_distinct_checks([make(TREE, cv=2) for make in MAKERS])
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "ensemble",
    [
        cascade(LINEAR, thresholds=0.7),
        OneVsRestCascadeClassifier(LINEAR, order=[2, 0, 1]),
        MetaclassStackingClassifier(LINEAR, metaclasses={"pair": [0, 1]}, routing="soft"),
    ],
)
def test_weights_equal_repeated_rows_when_none_are_held_out(ensemble, rng):
    (X, y), counts = blobs(spread=2), rng.integers(0, 4, 60)
    repeated = ensemble.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict_proba(X)

    assert_allclose(ensemble.fit(X, y, counts).predict_proba(X), repeated, atol=1e-7)


@every_class
@pytest.mark.parametrize(("is_routed", "frame"), [(False, pd.DataFrame), (True, pl.DataFrame)])
def test_it_works_with_no_arguments_on_a_frame_as_it_is(cls, is_routed, frame):
    X, y = blobs(("a", "b", "c"), 24)
    X = frame({"x": np.r_[np.nan, X[1:, 0]], "text": np.where(X[:, 1] > 1, "up", "down")})
    with sklearn.config_context(enable_metadata_routing=is_routed):
        model = cls().fit(X, y, np.arange(24) + 20, groups=np.arange(24) // 2)

    assert model.score(X, y) > 0.95


@every_class
def test_every_parameter_is_checked_and_documented(cls):
    for name in cls().get_params():
        with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__} must be"):
            cls(**{name: -7.5}).fit(*blobs())
        assert f"\n{name} : " in "\n".join(map(str.strip, cls.__doc__.splitlines()))


@every_maker
def test_a_search_tunes_a_member_and_passes_groups(make):
    grid = {"estimator__var_smoothing": [1e-9], "confidence": [0.8, 0.9]}
    if make is MetaclassStackingClassifier:
        grid = {"estimator__var_smoothing": [1e-9], "routing": ["hard", "blend"]}
    search = GridSearchCV(make(GaussianNB(), cv=GroupKFold(2)), grid, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        search.set_params(error_score="raise").fit(*blobs(), groups=np.arange(60) // 6)

    assert search.cv_results_["mean_test_score"].tolist() == [1, 1]


@every_maker
def test_members_get_images_and_texts_as_they_are(make):
    X, y = blobs(("a", "b", "c"))
    images, texts = X.reshape(60, 1, 2, 1), [f"word{label} common" for label in y]
    flatten = FunctionTransformer(lambda images: images[:, 0, :, 0])
    reader = make_pipeline(CountVectorizer(), MultinomialNB())

    assert make(make_pipeline(flatten, GaussianNB())).fit(images, y).score(images, y) == 1
    assert make(reader).fit(texts, y).score(texts, y) == 1


@every_maker
def test_xgboost_serves_as_a_member(make):
    X, y = blobs((3, 5, 8))

    assert make(XGBClassifier(n_estimators=3, n_jobs=1), cv=2).fit(X, y).score(X, y) > 0.95


@every_maker
@pytest.mark.parametrize("groups", [None, np.zeros(60), np.arange(60) // 30])
def test_classes_of_one_row_and_few_groups_are_no_obstacle(make, groups):
    X, y = blobs()
    y[:2] = 7, 8
    model = make(TREE).fit(X, y, groups=groups)

    assert model.predict_proba(X).shape == (60, 5)
    assert model.score(X, y) > 0.9


@every_maker
def test_classes_of_weight_zero_are_never_predicted(make):
    X, y = blobs(range(4), 120)

    assert set(make(TREE).fit(X, y, 1.0 * (y < 2)).predict(X)) == {0, 1}


@every_maker
def test_weights_reach_members_unchanged(make):
    X, y = blobs()
    first = make(Spy()).fit(X, y, X[:, 0] + 5).estimators_[0]

    assert_array_equal(first.weight_, first.X_[:, 0] + 5)


@every_maker
def test_a_failed_fit_names_the_member_and_leaves_the_last_fit(make):
    X, y = blobs(spread=2)
    model = make(GaussianNB()).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ArithmeticError, match=r"Member '.*' failed in fit"):
        model.set_params(estimator=Broken()).fit(X[:, :1], y + 1)

    assert_array_equal(model.predict_proba(X), before)


@every_maker
def test_a_seed_fixes_the_model_at_any_n_jobs_and_a_pickle_names_no_private_class(make):
    X, y = blobs(spread=2)
    tree = DecisionTreeClassifier(max_depth=2, splitter="random")
    saved = pickle.dumps(make(tree, random_state=0).fit(X, y), protocol=3)
    classes = {name for code, name, _ in pickletools.genops(saved) if code.name == "GLOBAL"}
    with joblib.parallel_config("threading"):
        parallel = make(tree, random_state=0, n_jobs=2).fit(X, y).predict_proba(X)

    assert not [name for name in classes if name.startswith("sklearn_ensembles.")]
    assert_array_equal(pickle.loads(saved).predict_proba(X), parallel)


@every_maker
@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_member_report_scores_each_member_on_its_own_question(make, scoring):
    X, y = blobs(("a", "b", "c", "d"), 120, spread=0.1)
    options = {"metaclasses": {"p": ["a", "b"], "q": ["c", "d"]}} if make is MAKERS[-1] else {}
    model = make(GaussianNB(), **options).fit(X, y)
    report = member_report(model, X, y, scoring or "accuracy")

    assert report["member"].tolist() == [*model.named_estimators_, "ensemble"]
    assert np.isnan(report["weight"]).all()
    assert_allclose(report["score"], 0 if scoring else 1, atol=0.01)


def test_member_report_scores_specialists_that_reject_on_all_rows():
    X, y = blobs(n_rows=150, spread=2)
    model = MetaclassStackingClassifier(GaussianNB(), metaclasses={"pair": [1, 2]}, routing="hard")
    report = member_report(model.fit(X, y), X, y, "accuracy")

    assert report["kind"][1:3].tolist() == ["specialist"] * 2
    assert report["score"][0] == model.router_.score(X, 1 * (y == 0))
    assert report["score"][1] == model.specialists_["pair"].score(X, np.array([2, 0, 1])[y])
