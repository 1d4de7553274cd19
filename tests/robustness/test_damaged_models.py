"""A saved model that was cut short or altered raises, and never crashes or loops.

Set DAMAGE_SEEDS to a range, such as 100:2000, to try more damage.
"""

import contextlib
import copy
import os
import pickle
import warnings
from functools import cache

import numpy as np
import pytest
from estimators import mixed_table, quick
from random_problems import pick
from sklearn.base import is_classifier

from sklearn_ensembles._model import tree_sum
from sklearn_ensembles.export import to_onnx
from sklearn_ensembles.inspection import shap_values, tree_table, tree_text

SEEDS = range(*map(int, os.environ.get("DAMAGE_SEEDS", "0:50").split(":")))
MODELS = {
    "tree": quick("DecisionTree", "Classifier", max_depth=6),
    "forest": quick("RandomForest", "Regressor", n_estimators=2, store_targets=True),
    "calibrated": quick("ExtraTrees", "Classifier", n_estimators=2, max_depth=5),
    "boosting": quick("GradientBoosting", "Classifier", n_estimators=2, category_pairs=True),
    "shared": quick("GradientBoosting", "Classifier", n_estimators=2, shared_trees=True),
    "quantities": quick("GradientBoosting", "Regressor", n_estimators=2),
    "adaboost": quick("AdaBoost", "Classifier", n_estimators=3),
    "isolation": quick("IsolationForest", "", n_estimators=2, max_features=3),
    "median": quick("AdaBoost", "Regressor", n_estimators=3),
}
NUMBERS = [-1, 0, 1, 2, 7, 255, 256, 70_000, -(2**31), np.nan, np.inf, -np.inf, 1e308]
X, QUANTITY = mixed_table(np.random.default_rng(0), 150)

every_model = pytest.mark.parametrize("name", MODELS)


def target_of(model):
    return np.digitize(QUANTITY, [1, 3]) if is_classifier(model) else QUANTITY


@cache
def fitted(name):
    return MODELS[name].fit(X, target_of(MODELS[name]))


def state_of(name):
    return copy.deepcopy(fitted(name).__getstate__())


def arrays_of(state):
    return state["model"]["sum"]["arrays"]


def schema_of(state):
    return state["model"]["schema"]


def load(name, state):
    model = object.__new__(type(fitted(name)))
    model.__setstate__(state)
    return model


def places(container):
    """Every (container, key) within nested dicts and lists."""
    for key in container if isinstance(container, dict) else range(len(container))[:3]:
        if isinstance(container[key], tuple):
            container[key] = list(container[key])
        yield container, key
        if isinstance(container[key], dict | list):
            yield from places(container[key])


def damaged(rng, value):
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "biuf":
        if rng.random() < 0.7:
            number = pick(rng, NUMBERS)
            value = value.astype(np.int32 if value.dtype.kind in "iu" else value.dtype)
            with np.errstate(all="ignore"):
                where = slice(None) if rng.random() < 0.2 else rng.integers(value.size)
                value.flat[where] = np.float64(number).astype(value.dtype)
            return value
        return pick(rng, [value[:-1], value[:0], value[::-1], value.T, value.repeat(2, axis=-1)])
    if isinstance(value, list | np.ndarray):
        return pick(rng, [value[:-1], value[:0], [*value, *value], None])
    if isinstance(value, dict) and value:
        lost = pick(rng, list(value))
        return {pick(rng, NUMBERS) if key == lost else key: own for key, own in value.items()}
    return pick(rng, [*NUMBERS, None, "text"])


USES = [
    lambda model: model.predict(X),
    lambda model: model.predict(X[:1]),
    lambda model: model.apply(X),
    lambda model: model.decision_path(X),
    lambda model: list(model.staged_predict(X)),
    lambda model: model.predict_quantiles(X[:5], 0.5),
    lambda model: model.feature_importances_,
    lambda model: np.ravel(model.estimators_)[-1].tree_,
    lambda model: shap_values(model, X[:5]),
    to_onnx,
    tree_text,
    tree_table,
    lambda model: model.set_params(warm_start=True, n_estimators=3).fit(X, target_of(model)),
]


@every_model
def test_any_change_to_the_arrays_is_refused(name, rng):
    for key, array in arrays_of(state_of(name)).items():
        for position in rng.integers(array.nbytes, size=3) if array.size else []:
            state = state_of(name)
            arrays_of(state)[key].reshape(-1).view(np.uint8)[position] ^= 1 << rng.integers(8)
            with pytest.raises(ValueError, match="damaged"):
                load(name, state)


@pytest.fixture
def blind_checksum(monkeypatch):
    """It then matches a state that has none, and leaves all to the other checks."""
    monkeypatch.setattr(tree_sum, "_checksum", lambda arrays: None)


@every_model
@pytest.mark.usefixtures("blind_checksum")
def test_damage_that_no_checksum_shows_is_refused_or_harmless(name):
    n_loaded = 0
    for seed in SEEDS:
        rng, state = np.random.default_rng([seed, *name.encode()]), state_of(name)
        state["model"]["sum"]["checksum"] = None
        parameters = state.pop("parameters")
        learnt = list(places(state))
        state["parameters"] = parameters
        container, key = pick(rng, pick(rng, [learnt, list(places(arrays_of(state)))]))
        container[key] = damaged(rng, container[key])
        try:
            model = load(name, state)
        except ValueError as error:
            if "damaged" not in str(error) and key != "_format_version":
                raise
            continue
        n_loaded += 1
        for use in USES:
            # Any answer or error will do. What fails this test is the end of the process.
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                use(model)
    assert 0 < n_loaded < len(SEEDS)


def test_each_use_works_on_some_whole_model():
    """Or the errors that damage may cause would hide a use that never runs."""
    unproven = set(USES)
    for name in MODELS:
        for use in list(unproven):
            with contextlib.suppress(AttributeError, ValueError):
                use(load(name, state_of(name)))
                unproven.remove(use)
    assert not unproven


@every_model
def test_a_file_that_was_cut_short_is_refused(name):
    saved = pickle.dumps(fitted(name))
    for size in range(0, len(saved), 97):
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            pickle.loads(saved[:size])


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda state: state.pop("_format_version"), "no format version"),
        (lambda state: state["model"].update(sum=None), "trees are lost"),
        (lambda state: state["model"].update(schema=None), "its columns"),
        (lambda state: schema_of(state)["names"].pop(), "its columns"),
        (lambda state: (own := schema_of(state)["encodings"]).update({-1: own[1]}), "its columns"),
        (lambda state: schema_of(state)["encodings"][3]["levels"].pop(), "levels of its column"),
        (lambda state: schema_of(state)["encodings"].pop(1), "levels of its column"),
        (lambda state: state["model"].update(classes_by_output=[np.arange(2)]), "its classes"),
        (lambda state: state["model"].update(classes_by_output=[0]), "its classes"),
        (lambda state: state["model"].update(n_outputs=2), "its classes"),
    ],
)
def test_parts_that_do_not_suit_each_other_are_named(damage, problem):
    damage(state := state_of("tree"))
    with pytest.raises(ValueError, match=f"damaged: .*{problem}"):
        load("tree", state)


@pytest.mark.parametrize("key", ["leaf_weight", "lookup_value"])
@pytest.mark.usefixtures("blind_checksum")
def test_numbers_that_kernels_read_are_checked_too(key):
    state = state_of("tree")
    state["model"]["sum"]["checksum"] = None
    arrays_of(state)[key] = np.full(len(arrays_of(state)[key]), np.nan)
    with pytest.raises(ValueError, match="damaged"):
        load("tree", state)


def test_a_model_from_a_machine_of_the_other_byte_order_opens():
    state = state_of("boosting")
    arrays = arrays_of(state)
    arrays |= {k: v.astype(v.dtype.newbyteorder()) for k, v in arrays.items()}
    np.testing.assert_array_equal(
        load("boosting", state).predict_proba(X), fitted("boosting").predict_proba(X)
    )
