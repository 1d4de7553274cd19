"""scikit-learn's own tools for inspection, calibration and selection take our estimators."""

import html
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sklearn
from estimators import FAMILIES, quick, scores, target_for
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import PartialDependenceDisplay, partial_dependence, permutation_importance
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import estimator_html_repr

import sklearn_ensembles as ours

TREE = ours.DecisionTreeClassifier(max_depth=3, random_state=0)
NUMBER_TREE = ours.DecisionTreeRegressor(max_depth=3, random_state=0)
CLASSIFIERS = [
    *(quick(family, "Classifier") for family in FAMILIES if family != "ExtraTrees"),
    ours.ModelBoostingClassifier(NUMBER_TREE, n_estimators=3, random_state=0),
    ours.BaggingClassifier(TREE, n_estimators=3, random_state=0),
    ours.VotingClassifier([("a", TREE), ("b", TREE)], voting="soft"),
    ours.StackingClassifier([("a", TREE)], cv=2),
    ours.CascadeClassifier([("a", TREE), ("b", TREE)], thresholds=0.9),
    ours.OneVsRestCascadeClassifier(TREE),
    ours.MetaclassStackingClassifier(TREE, metaclasses={"all": [False, True]}, routing="soft"),
]
# A regressor shares most of its code with its classifier, so a few of them are enough.
REGRESSORS = [
    quick("GradientBoosting", "Regressor"),
    quick("RandomForest", "Regressor"),
    ours.BaggingRegressor(NUMBER_TREE, n_estimators=3, random_state=0),
    ours.StackingRegressor([("a", NUMBER_TREE)], cv=2),
]
TREE_MODELS = [*zip(FAMILIES, ["Classifier", "Regressor"] * 3, strict=False)]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


@cache
def table():
    """Only "size" and "shop" matter."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "noise": np.where(rng.random(240) < 0.1, np.nan, rng.normal(size=240)),
            "size": rng.uniform(0, 2, 240),
            "colour": rng.choice(["red", "blue"], 240),
            "shop": pd.Categorical(rng.choice(["east", "north", "west"], 240)),
        }
    )
    return X, (X["size"] + 1.5 * (X["shop"] == "north") + rng.normal(0, 0.1, 240)).to_numpy()


@cache
def fitted(model):
    X, y = table()
    y = target_for("Classifier" if model in CLASSIFIERS else "Regressor", y)
    return clone(model).fit(X, y), X, y


@each(CLASSIFIERS + REGRESSORS)
def test_partial_dependence_and_permutation_importance(model):
    model, X, y = fitted(model)
    for name in ("size", "shop"):
        found = partial_dependence(
            model, X, [name], categorical_features=["shop"], grid_resolution=3
        )
        tables = (X.assign(**{name: value}) for value in found.grid_values[0])
        expected = [scores(model, own).reshape(len(X), -1)[:, -1].mean() for own in tables]
        assert_allclose(found.average[0], expected)
    assert found.grid_values[0][found.average[0].argmax()] == "north"

    found = permutation_importance(model, X, y, n_repeats=1, random_state=0)
    assert set(X.columns[found.importances_mean.argsort()[-2:]]) == {"size", "shop"}


@each([CLASSIFIERS[0], REGRESSORS[1]])
def test_partial_dependence_display_with_categories(model):
    model, X, _ = fitted(model)
    display = PartialDependenceDisplay.from_estimator(
        model,
        X,
        ["size", "shop", ("colour", "shop")],
        categorical_features=["colour", "shop"],
        grid_resolution=4,
        ax=Figure().subplots(1, 3),
    )
    curve = display.lines_[0].get_ydata()
    heights = [bar.get_height() for bar in display.axes_[1].patches]
    assert curve[-1] > curve[0]
    assert display.axes_[1].get_xticklabels()[np.argmax(heights)].get_text() == "north"
    assert display.heatmaps_[2].get_array().argmax(axis=1).tolist() == [1, 1]


@each(CLASSIFIERS)
def test_calibration_and_threshold_tuning(model):
    X, y = table()[0], target_for("Classifier", table()[1])
    halves = StratifiedShuffleSplit(1, test_size=0.5, random_state=0)
    calibrated = CalibratedClassifierCV(model, cv=halves).fit(X[:160], y[:160])
    assert roc_auc_score(y[160:], calibrated.predict_proba(X[160:])[:, 1]) > 0.9

    tuned = TunedThresholdClassifierCV(
        model, cv=0.4, thresholds=4, refit=False, random_state=0
    ).fit(X, y)
    probabilities = tuned.estimator_.predict_proba(X)[:, 1]
    assert_array_equal(tuned.predict(X), probabilities >= tuned.best_threshold_)
    assert tuned.best_score_ > 0.8


@pytest.mark.parametrize(("family", "kind"), TREE_MODELS)
def test_feature_elimination_on_numbers_with_missing_values(family, kind):
    X, y = table()[0], target_for(kind, table()[1])
    X = np.column_stack([X["noise"], X["size"], X["colour"] == "red", X["shop"].cat.codes])
    selected = RFE(quick(family, kind)).fit(X, y)
    assert selected.support_.tolist() == [False, True, False, True]
    assert_array_equal(selected.predict(X), selected.estimator_.predict(X[:, 1::2]))


RFE_ON_TEXT = pytest.mark.xfail(
    sklearn.__version__.startswith("1.9."),
    reason="RFE turns X into floats before the estimator sees it",
    raises=ValueError,
)


@pytest.mark.parametrize(
    ("family", "kind", "selector"),
    [
        *((family, kind, SelectFromModel) for family, kind in TREE_MODELS),
        pytest.param("GradientBoosting", "Classifier", RFE, marks=RFE_ON_TEXT),
    ],
)
def test_feature_selection_on_a_mixed_frame(family, kind, selector):
    X, y = table()[0], target_for(kind, table()[1])
    two = {"max_features": 2, "threshold": 0} if selector is SelectFromModel else {}
    selected = selector(quick(family, kind), **two).set_output(transform="pandas").fit(X, y)
    pd.testing.assert_frame_equal(selected.transform(X), X[["size", "shop"]])


@each(CLASSIFIERS + REGRESSORS)
def test_the_notebook_diagram_before_and_after_fit(model):
    assert "Not fitted" in estimator_html_repr(model)
    page = fitted(model)[0]._repr_mimebundle_()["text/html"]
    assert "Not fitted" not in page
    assert "n_features_in_" in page


@pytest.mark.parametrize(
    "make",
    [
        ours.VotingClassifier,
        ours.StackingClassifier,
        ours.BaggingClassifier,
        ours.CascadeClassifier,
        lambda members: ours.MetaclassStackingClassifier(specialists=dict(members)),
    ],
)
def test_the_notebook_diagram_lists_named_members_as_text(make):
    page = estimator_html_repr(make([("<b>$5", GaussianNB()), ("_tree", TREE)]))
    assert "<b>$5" not in page
    assert page.count('<div class="sk-parallel-item">') >= 2
    for word in ("<b>$5", "GaussianNB", "_tree", "DecisionTreeClassifier"):
        assert html.escape(word) in page


@pytest.mark.parametrize(
    ("model", "n_boxes"),
    [
        (ours.BaggingRegressor(Ridge()), 1),
        (ours.AdaBoostRegressor(Ridge()), 1),
        (ours.StackingRegressor([("a", NUMBER_TREE)], Ridge()), 2),
        (ours.CascadeClassifier(), 2),
        (ours.MetaclassStackingClassifier(router=GaussianNB()), 3),
    ],
)
def test_the_notebook_diagram_draws_a_box_for_each_member(model, n_boxes):
    assert estimator_html_repr(model).count('<div class="sk-parallel-item">') == n_boxes
