"""What every class saves, and what loading makes up for."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from estimators import CLASSES
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import sklearn_ensembles as se
from sklearn_ensembles._model.saving import FORMAT_VERSION

FOLDER = Path(__file__).parents[1] / "saved_models"
every_class = pytest.mark.parametrize("name", CLASSES)


def unfitted(name):
    estimator = getattr(se, name)
    needs_members = name.startswith(("Voting", "Stacking"))
    return estimator([("bayes", GaussianNB())]) if needs_members else estimator()


@every_class
def test_a_parameter_that_was_added_later_gets_its_default(name):
    state, model = unfitted(name).set_params(random_state=3).__getstate__(), unfitted(name)
    assert state["_format_version"] == FORMAT_VERSION
    assert state["parameters"].keys() == inspect.signature(type(model)).parameters.keys()

    del state["parameters"]["random_state"]
    loaded = object.__new__(type(model))
    loaded.__setstate__(state)
    assert repr(clone(loaded)) == repr(model)


@every_class
def test_a_later_format_is_refused(name):
    model = unfitted(name)
    with pytest.raises(ValueError, match="Upgrade the package"):
        model.__setstate__(model.__getstate__() | {"_format_version": FORMAT_VERSION + 1})


class Noted(se.RandomForestRegressor):
    def fit(self, X, y):
        self._state = "mine"
        return super().fit(X, y)

    def __getstate__(self):
        return super().__getstate__() | {"note": "added"}


def test_what_a_subclass_adds_is_saved():
    model = Noted(2).fit(np.eye(4), np.arange(4))
    loaded = pickle.loads(pickle.dumps(model))
    assert (loaded._state, loaded.note) == ("mine", "added")


def test_a_subclass_keeps_its_own_attributes_from_version_1():
    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            return Old if name == "RandomForestRegressor" else super().find_class(module, name)

    class Old(se.RandomForestRegressor):
        def __setstate__(self, state):
            super().__setstate__(state | {"_seed": 7, "estimator_weights_": [1]})

    with (FOLDER / "format_1/release_0.1.0/RandomForestRegressor.pickle").open("rb") as file:
        loaded = Reader(file).load()
    assert (loaded._seed, loaded.estimator_weights_, len(loaded)) == (7, [1], 3)
