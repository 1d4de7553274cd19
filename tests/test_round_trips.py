"""Every public estimator comes back from joblib and skops with the same predictions."""

from functools import cache

import joblib
import numpy as np
import pytest
import skops.io
from estimators import CLASSES
from sklearn.base import clone, is_classifier
from sums import TARGETS, awkward_table, new_rows, shallow

import sklearn_ensembles as se

pytestmark = pytest.mark.usefixtures("one_thread")

METHODS = ["predict", "predict_proba", "decision_function", "apply"]


def small(name):
    estimator = getattr(se, name)
    kind = "Classifier" if name.endswith("Classifier") else "Regressor"
    members = [("tree", shallow(kind)), ("forest", getattr(se, f"RandomForest{kind}")(3))]
    if name.startswith(("Voting", "Stacking")) or name == "CascadeClassifier":
        model = estimator(members)
    elif name.startswith(("Metaclass", "OneVsRest")):
        model = estimator(shallow(kind))
    else:
        model = estimator()
    wanted = {
        "n_estimators": 2,
        "max_risk": 0.25,
        "category_pairs": True,
        "store_targets": True,
        "random_state": 0,
    }
    if name.startswith(("Stacking", "Metaclass", "OneVsRest", "Cascade", "AutoEnsemble")):
        wanted["cv"] = 2
    return model.set_params(**{k: v for k, v in wanted.items() if k in model.get_params(False)})


def training_rows(model):
    X, y = awkward_table(0, 250)
    if isinstance(model, se.GradientBoostingRanker):
        return {"X": X, "y": y > y.mean(), "groups": np.arange(250) // 10}
    if isinstance(model, se.GradientBoostingSurvival):
        return {"X": X, "y": np.c_[np.arange(250) % 3 > 0, y.argsort().argsort()]}
    return {"X": X, "y": TARGETS["classes" if is_classifier(model) else "quantity"](y)}


@cache
def fitted(name):
    model = small(name)
    return model.fit(**training_rows(model))


def through_joblib(model, path, mmap_mode=None):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode=mmap_mode)


def through_a_memory_map(model, path):
    return through_joblib(model, path, mmap_mode="r")


def through_skops(model, path):
    """Only our public classes need trust, so a file stays loadable when private code moves."""
    skops.io.dump(model, path)
    ours = [f"sklearn_ensembles.{name}" for name in CLASSES]
    return skops.io.load(path, trusted=[*ours, "sklearn.utils._bunch.Bunch", "numpy.clip"])


@pytest.mark.parametrize("round_trip", [through_joblib, through_a_memory_map, through_skops])
@pytest.mark.parametrize("name", CLASSES)
def test_a_loaded_model_predicts_the_same_bits(name, round_trip, tmp_path):
    model, X = fitted(name), new_rows()[:20]
    loaded = round_trip(model, tmp_path / "model")
    assert repr(clone(loaded)) == repr(model)
    for method in filter(lambda method: hasattr(model, method), METHODS):
        for rows in (X, X[:1]):  # they take different engines
            found, expected = (getattr(one, method)(rows) for one in (loaded, model))
            np.testing.assert_array_equal(found, expected, strict=True)
    if hasattr(model, "predict_quantiles"):
        np.testing.assert_array_equal(*(one.predict_quantiles(X, 0.3) for one in (loaded, model)))


@pytest.mark.parametrize("round_trip", [through_a_memory_map, through_skops])
@pytest.mark.parametrize("name", [name for name in CLASSES if hasattr(small(name), "warm_start")])
def test_a_loaded_model_can_be_fitted_further(name, round_trip, tmp_path):
    X = (rows := training_rows(fitted(name)))["X"]
    loaded, twin = round_trip(fitted(name), tmp_path / "model"), small(name).fit(**rows)
    for model in (loaded, twin):
        model.set_params(warm_start=True, n_estimators=3).fit(**rows)
    for method in filter(lambda method: hasattr(twin, method), METHODS):
        np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(twin, method)(X))
