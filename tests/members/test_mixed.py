"""A column of numbers with a rare text cell is the same kind of column to every member."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklearn_ensembles as ours

TREE = ours.DecisionTreeRegressor()
ENSEMBLES = {
    "bagging": ours.BaggingRegressor(random_state=0),
    "bagged forests": ours.BaggingRegressor(ours.ExtraTreesRegressor(2), random_state=0),
    "stacking": ours.StackingRegressor([("tree", TREE)], refit=False),
    "greedy voting": ours.VotingRegressor([("tree", TREE)], weights="greedy"),
    "nested": ours.StackingRegressor([("bag", ours.BaggingRegressor(random_state=0))]),
}
FORMS = {
    "array": lambda rows: np.array(rows, object),
    "list": list,
    "frame": lambda rows: pd.DataFrame(rows, columns=["same", "rooms"]),
    "category": lambda rows: pd.DataFrame(rows).astype({1: "category"}),
}
ROWS = [[0, "5+"], [0, None], *([0, rooms] for rooms in [1.0, 2.5, 3] * 20)]
Y = np.array([9, 0, *[1, 7, 3] * 20], float)


@pytest.mark.parametrize(
    ("name", "form_name"),
    [
        *(("bagging", form_name) for form_name in FORMS),
        ("bagged forests", "array"),
        ("stacking", "category"),
        ("greedy voting", "frame"),
        ("nested", "list"),
    ],
)
def test_members_whose_rows_lack_the_text_still_take_it(name, form_name):
    ensemble, form = ENSEMBLES[name], FORMS[form_name]
    X = form(ROWS)
    predicted = ensemble.fit(X, Y).predict(X)

    assert_allclose(predicted[2:], Y[2:], atol=0.3)
    assert_array_equal(ensemble.predict(form(ROWS[2:])), predicted[2:])
    assert pd.DataFrame(X).equals(pd.DataFrame(form(ROWS)))


def test_the_number_that_is_written_as_text_stays_the_same_level():
    bag = ours.BaggingRegressor(random_state=0).fit(ROWS, Y)

    assert any(0 not in rows for rows in bag.estimators_samples_)
    for tree in bag:
        assert set(tree._model.schema.levels(1)) - {"5+"} == {"1", "2.5", "3"}


def test_blank_text_leaves_a_column_numeric():
    bag = ours.BaggingRegressor(random_state=0).fit([[0, " "], *ROWS[1:]], Y)

    assert not any(tree.is_categorical_.any() for tree in bag)


def test_other_members_get_the_cells_as_they_are():
    def capped(frame):
        return frame.map(lambda rooms: 5 if rooms == "5+" else rooms + 0)

    pipeline = make_pipeline(make_column_transformer((FunctionTransformer(capped), [1])), TREE)
    X, y = pd.DataFrame(ROWS).drop(1), np.delete(Y, 1)
    bag = ours.BaggingRegressor(pipeline, random_state=0).fit(X, y)

    assert_allclose(bag.predict(X)[1:], y[1:])
