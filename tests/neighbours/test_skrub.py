import pytest
import skrub
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from sklearn_ensembles import GradientBoostingRegressor, RandomForestRegressor


def boosting():
    return GradientBoostingRegressor(n_estimators=30, learning_rate=0.2, random_state=0)


def test_the_vectorizer_hands_categories_on_and_adds_the_weekday(flats, frame):
    X, y = flats
    y = y + 3 * (X["listed"].dt.day_of_week == 5)
    X = frame(
        {"city": X["city"].fillna("").tolist(), **{c: X[c].to_numpy() for c in X.columns[1:]}}
    )
    vectorizer = skrub.TableVectorizer(
        low_cardinality=skrub.ToCategorical(), datetime=skrub.DatetimeEncoder(add_weekday=True)
    )
    pipeline = make_pipeline(vectorizer, boosting()).fit(X[:600], y[:600])
    assert pipeline[-1].feature_names_in_[pipeline[-1].is_categorical_].tolist() == ["city"]
    alone = boosting().fit(X[:600], y[:600])
    assert pipeline.score(X[600:], y[600:]) > max(0.9, alone.score(X[600:], y[600:]))


@pytest.mark.parametrize(
    "model", [boosting(), RandomForestRegressor(10, random_state=0)], ids=["boosting", "forest"]
)
def test_tabular_pipeline_works_but_turns_categories_into_numbers(flats, model):
    X, y = flats
    pipeline = skrub.tabular_pipeline(model).fit(X[:600], y[:600])
    assert pipeline.score(X[600:], y[600:]) > 0.85
    assert not pipeline[-1].is_categorical_.any()


def test_data_ops_apply_the_estimator_to_the_frame_as_it_is(flats):
    X, y = flats
    learner = skrub.X().skb.apply(boosting(), y=skrub.y()).skb.make_learner()
    found = learner.fit({"X": X, "y": y}).predict({"X": X})
    assert_array_equal(found, boosting().fit(X, y).predict(X))
