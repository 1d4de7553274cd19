"""What the estimator of an imported model does besides predicting."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import skops.io
from imported import exported_outputs, numbers, shops, targets
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from xgboost import Booster, DMatrix, XGBClassifier, XGBRegressor

from sklearn_ensembles import GradientBoostingRegressor, VotingRegressor, import_model
from sklearn_ensembles.inspection import (
    oob_permutation_importance,
    shap_interaction_values,
    shap_values,
)

X, y = numbers()


def boosted(**parameters):
    return XGBRegressor(n_estimators=4, n_jobs=1, **parameters)


def forest():
    return ensemble.RandomForestRegressor(3, random_state=0)


both = pytest.mark.parametrize("make", [boosted, forest])


@both
def test_fit_trains_a_new_model_as_a_clone_does(make):
    ours = import_model(make().fit(X, y)).set_params(n_estimators=3, random_state=0)
    with pytest.raises(NotFittedError):
        (twin := clone(ours)).predict(X)
    assert_array_equal(ours.fit(X, -y).predict(X), twin.fit(X, -y).predict(X))


@both
def test_a_warm_start_is_refused_and_leaves_the_model(make):
    ours = import_model(make().fit(X, y))
    before = ours.predict(X)
    with pytest.raises(ValueError, match="warm_start cannot add to a model that was imported"):
        ours.set_params(warm_start=True, n_estimators=9).fit(X, y)
    assert_array_equal(ours.predict(X), before)


def test_the_loss_and_the_columns_of_codes_become_parameters():
    theirs = boosted(objective="reg:quantileerror", quantile_alpha=0.1, enable_categorical=True)
    theirs.set_params(feature_types=["q", "q", "c", "q"]).fit(abs(X), y + 9 * abs(X[:, 2]))
    expected = GradientBoostingRegressor(loss="quantile", alpha=0.1, categorical_features=[2])
    assert import_model(theirs).get_params() == expected.get_params()


def test_truncate_keeps_the_first_rounds():
    theirs = boosted(missing=0).fit(X, y)
    expected = theirs.predict(X, iteration_range=(0, 2))
    assert_allclose(import_model(theirs).truncate(2).predict(X), expected, atol=1e-5)


@both
def test_the_members_are_the_trees(make):
    ours = import_model(make().fit(X, y))
    by_tree = [tree.predict(X) for tree in np.ravel(ours.estimators_)]
    if make is forest:
        assert_allclose(np.mean(by_tree, axis=0), ours.predict(X))
    else:
        assert_allclose(ours.init_.predict(X) + np.sum(by_tree, axis=0), ours.predict(X))


def test_a_forest_says_that_it_has_no_training_rows():
    ours = import_model(forest().fit(X, y))
    assert not hasattr(ours, "estimators_samples_")
    with pytest.raises(ValueError, match="imported forest has no targets"):
        ours.predict_quantiles(X, 0.5)
    with pytest.raises(ValueError, match="imported forest does not know"):
        oob_permutation_importance(ours, X, y)


def test_models_with_different_rules_can_vote():
    theirs = [boosted(missing=0).fit(X, y), forest().fit(X, y)]
    members = [(str(i), FrozenEstimator(import_model(model))) for i, model in enumerate(theirs)]
    vote = VotingRegressor(members).fit(X, y)
    assert_allclose(vote.predict(X), np.mean([m.predict(X) for m in theirs], axis=0), atol=1e-5)
    explained = shap_values(vote, X)
    assert_allclose(explained.base_values + explained.values.sum(axis=1), vote.predict(X))


def vote_of(theirs, X, y):
    return VotingRegressor([("theirs", FrozenEstimator(import_model(theirs.fit(X, y))))]).fit(X, y)


def test_an_exported_vote_does_not_read_xgboosts_absent_cells_as_zeros():
    vote, rows = vote_of(boosted(), X, y), sparse.csr_matrix(X)
    with pytest.raises(ValueError, match="reads absent cells as missing"):
        exported_outputs(vote, rows)
    assert_allclose(exported_outputs(vote, np.where(X == 0, np.nan, X)), vote.predict(rows))
    vote = vote_of(forest(), X, y)
    assert_allclose(exported_outputs(vote, rows), vote.predict(rows))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_an_exported_vote_does_not_read_a_members_codes_as_categories():
    X, y = shops()
    X = X[["age", "store"]]
    vote = vote_of(boosted(enable_categorical=True), X, y)
    codes = X.assign(store=X["store"].cat.codes).replace(-1, np.nan).to_numpy()
    with pytest.raises(ValueError, match=r"Column 1 holds plain numbers.*category dtype"):
        exported_outputs(vote, codes)
    assert_allclose(exported_outputs(vote, X), vote.predict(X))


@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
def test_a_calibrated_import_is_exported_and_explained_by_its_librarys_rules(method):
    X, y = shops()
    X.loc[::5, "age"], y = -999, targets(y, "two")
    rules = {"enable_categorical": True, "missing": -999}
    theirs = XGBClassifier(n_estimators=4, n_jobs=1, **rules).fit(X, y)
    frozen = FrozenEstimator(import_model(theirs))
    calibrated = CalibratedClassifierCV(frozen, method=method).fit(X, y)
    assert_allclose(exported_outputs(calibrated, X), calibrated.predict_proba(X), atol=1e-12)
    expected = theirs.get_booster().predict(DMatrix(X, **rules), pred_interactions=True)
    assert_allclose(shap_interaction_values(calibrated, X).values, expected[:, :-1, :-1], atol=1e-5)


def test_skops_needs_to_trust_only_our_class():
    X, y = shops()
    ours = import_model(boosted(enable_categorical=True, missing=-1).fit(X, y))
    trusted = ["sklearn_ensembles.GradientBoostingRegressor"]
    assert_array_equal(skops.io.loads(skops.io.dumps(ours), trusted).predict(X), ours.predict(X))


@pytest.mark.parametrize(
    "damage", [{"library": "other"}, {"code_columns": [0]}, {"missing_ranges": {9: (0, 0)}}]
)
def test_damaged_rules_are_refused_on_loading(damage):
    state = import_model(boosted().fit(X, y)).__getstate__()
    state["model"]["schema"] |= damage
    with pytest.raises(ValueError, match="rules for reading its columns"):
        GradientBoostingRegressor().__setstate__(state)


def test_a_saved_import_predicts_without_the_other_libraries():
    code = (
        "import pickle, sys; pickle.load(sys.stdin.buffer).predict([[0, 1, 2, 3]]); "
        "print({'treelite', 'xgboost', 'lightgbm'} & set(sys.modules))"
    )
    saved = pickle.dumps(import_model(boosted().fit(X, y)))
    done = subprocess.run([sys.executable, "-c", code], input=saved, capture_output=True)
    assert done.stdout.strip() == b"set()"


def test_without_treelite_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "treelite", None)
    with pytest.raises(ImportError, match="'import' extra"):
        import_model(forest())


def test_a_release_that_predicts_by_another_rule_is_noticed(monkeypatch):
    theirs = boosted(objective="reg:quantileerror", quantile_alpha=[0.9, 0.1]).fit(X, y)
    predict = Booster.inplace_predict
    monkeypatch.setattr(Booster, "inplace_predict", lambda *a, **k: np.sort(predict(*a, **k)))
    with pytest.raises(ValueError, match="predictions differ from XGBoost's"):
        import_model(theirs)


class Doubling(ensemble.RandomForestRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: "model.txt", "Load a file"),
        (lambda: make_pipeline(forest()).fit(X, y), "pass the model inside it"),
        (
            lambda: CalibratedClassifierCV(DummyClassifier()).fit(X, y > 0),
            "calibration or a threshold again",
        ),
        (lambda: import_model(forest().fit(X, y)), "already belongs to this package"),
        (lambda: Doubling(2).fit(X, y), "Doubling overrides predict"),
        (forest, "not fitted"),
        (boosted, "not fitted"),
    ],
)
def test_anything_else_is_refused(make, cause):
    model = make()
    with pytest.raises(ValueError, match=cause):
        import_model(model)


def test_the_frame_must_have_the_columns_of_fit():
    X, y = shops()
    theirs = boosted(enable_categorical=True).fit(X, y)
    with pytest.raises(ValueError, match="4 columns, but X has 2"):
        import_model(theirs, X[["city", "age"]])
    with pytest.raises(ValueError, match="feature names should match"):
        import_model(theirs, X[X.columns[::-1]])
    with pytest.raises(TypeError, match="pandas frame"):
        import_model(theirs, X.to_numpy())
