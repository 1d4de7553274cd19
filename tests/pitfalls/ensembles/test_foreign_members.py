"""Members from other libraries, in every ensemble that takes members."""

import numpy as np
import pandas as pd
import pytest
from ensembles import OF_BOTH_KINDS, OF_CLASSES, ensemble
from member_stubs import blobs, line
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

FAMILIES = [*(family for family in OF_CLASSES if family != "ModelBoosting"), "AdaBoost"]
every_family = pytest.mark.parametrize("family", FAMILIES)


@every_family
def test_xgboost_works_inside_a_pipeline(family):
    X, y = blobs((3, 5, 8))
    member = make_pipeline("passthrough", XGBClassifier(n_estimators=3, n_jobs=1))
    assert ensemble(family, "Classifier", member).fit(X, y).score(X, y) > 0.95


@every_family
def test_catboost_works(family):
    catboost = pytest.importorskip("catboost")
    X, y = blobs(("a", "b", "c"))
    member = catboost.CatBoostClassifier(
        5, learning_rate=0.5, depth=2, thread_count=1, verbose=0, allow_writing_files=False
    )
    assert ensemble(family, "Classifier", member).fit(X, y).score(X, y) > 0.95


@every_family
def test_a_pipeline_picks_columns_by_name(family):
    X, y = blobs()
    X = pd.DataFrame({"note": "text", "x": X[:, 0]})
    member = make_pipeline(make_column_transformer(("passthrough", ["x"])), GaussianNB())
    assert ensemble(family, "Classifier", member).fit(X, y).score(X, y) == 1


@every_family
def test_a_members_class_weight_means_the_users_label(family, rng):
    X, y = rng.normal(size=(100, 1)), np.tile([1, 2], 50)
    member = LogisticRegression(class_weight={1: 50})
    model = ensemble(family, "Classifier", member).fit(X, y)
    # A later model may make up for the weight, so a member is asked.
    first = model.fallback_ if family == "MetaclassStacking" else model.estimators_[0]
    answer = model.order_[0] == 1 if family == "OneVsRestCascade" else 1
    assert (first.predict(X) == answer).all()


@pytest.mark.parametrize("family", [*OF_BOTH_KINDS, "AdaBoost"])
def test_regressors_of_both_libraries_work(family):
    catboost, (X, y) = pytest.importorskip("catboost"), line(200)
    for member in (
        XGBRegressor(n_estimators=8, max_depth=3, learning_rate=0.5, n_jobs=1),
        catboost.CatBoostRegressor(8, 0.5, 3, thread_count=1, verbose=0, allow_writing_files=False),
    ):
        assert ensemble(family, "Regressor", member).fit(X, y).score(X, y) > 0.8
