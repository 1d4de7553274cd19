import numpy as np
import pytest
from estimators import assert_band_suits_known_and_new_ids
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import d2_pinball_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from sklearn_ensembles import GradientBoostingRegressor

LEVELS = [0.05, 0.5, 0.95]


def band(**parameters):
    return GradientBoostingRegressor(
        **{"loss": "quantile", "alpha": LEVELS, "random_state": 0} | parameters
    )


def fanning_out(rng, n_rows):
    X = rng.random((n_rows, 3))
    return X, 10 * X[:, 0] + rng.normal(size=n_rows) * np.where(X[:, 1] < 0.5, 0.5, 2)


@pytest.mark.parametrize(
    "parameters",
    [{}, {"cv": TimeSeriesSplit(3)}, {"n_iter_no_change": 20, "validation_fraction": 0.3}],
    ids=["default", "in time", "stopped"],
)
def test_quantiles_cover_their_levels_and_are_narrow_where_the_data_are(parameters, rng):
    model, (X, y) = band(**parameters).fit(*fanning_out(rng, 4000)), fanning_out(rng, 10_000)
    found = model.predict(X)
    assert_allclose((y[:, None] <= found).mean(axis=0), LEVELS, atol=0.025)
    width = found[:, 2] - found[:, 0]
    assert width[X[:, 1] < 0.5].mean() < 0.5 * width[X[:, 1] > 0.5].mean()


@pytest.mark.parametrize("level", [0.05, 0.95])
def test_one_quantile_covers_its_level_under_a_strong_signal(level, rng):
    X = rng.random((8000, 4))
    y = 100 * X[:, 0] + rng.normal(size=8000)
    found = band(alpha=level).fit(X[:2000], y[:2000]).predict(X[2000:])
    assert np.mean(y[2000:] <= found) == pytest.approx(level, abs=0.025)


@pytest.mark.parametrize("n_estimators", ["auto", 40])
def test_columns_follow_the_order_of_alpha_and_never_cross(n_estimators, rng):
    model = band(alpha=[0.52, 0.48, 0.5], n_estimators=n_estimators).fit(*fanning_out(rng, 300))
    X = 3 * rng.random((2000, 3)) - 1
    for found in (model.predict(X), next(model.staged_predict(X))):
        assert (np.diff(found[:, [1, 2, 0]]) >= 0).all()


def test_fixed_rounds_give_each_quantile_its_own_model(coarse):
    together = band(n_estimators=5).fit(*coarse).predict(coarse[0])
    alone = [band(n_estimators=5, alpha=level).fit(*coarse).predict(coarse[0]) for level in LEVELS]
    assert_allclose(together.T, np.sort(alone, axis=0))


def test_the_unit_of_y_and_the_threads_change_nothing(rng):
    X, y = fanning_out(rng, 500)
    expected = band(n_jobs=1).fit(X, y).predict(X)
    assert_array_equal(band(n_jobs=3).fit(X, y).predict(X), expected)
    assert_allclose(band().fit(X, y / 1024).predict(X) * 1024, expected, atol=1e-9)


def test_a_lower_quantile_of_mostly_zeros_is_zero(rng):
    X = rng.random((2000, 2))
    y = (rng.random(2000) < 0.4) * rng.exponential(1 + 5 * X[:, 0])
    low, _, high = band().fit(X, y).predict(X).T
    assert abs(low).max() < 0.01
    assert np.corrcoef(high, X[:, 0])[0, 1] > 0.8


def test_every_quantile_obeys_a_monotonic_constraint(rng):
    model = band(monotonic_cst=[1, -1, 0]).fit(*fanning_out(rng, 1000))
    for column, sign in [(0, 1), (1, -1)]:
        X = rng.random((20, 1, 3)).repeat(50, axis=1)
        X[..., column] = np.linspace(0, 1, 50)
        found = model.predict(X.reshape(-1, 3)).reshape(20, 50, 3)
        assert (sign * np.diff(found, axis=1) >= -1e-12).all()


def test_several_outputs_get_an_axis_before_the_quantiles(rng):
    X, y = fanning_out(rng, 600)
    found = band(cv=2).fit(X, np.column_stack([y, y + 100])).predict(X)
    assert found.shape == (600, 2, 3)
    assert_allclose((found[:, 1] - found[:, 0]).mean(axis=0), 100, atol=0.5)


def test_a_search_scores_the_explained_pinball_loss(rng):
    X, y = fanning_out(rng, 400)
    search = GridSearchCV(band(), {"n_estimators": [1, 30]}, cv=2).fit(X, y)
    by_level = zip(search.predict(X).T, LEVELS, strict=True)
    expected = np.mean([d2_pinball_score(y, found, alpha=level) for found, level in by_level])
    assert search.best_params_ == {"n_estimators": 30}
    assert search.score(X, y) == pytest.approx(expected)


@pytest.mark.parametrize(
    "parameters", [{"alpha": []}, {"alpha": [0.5, 1]}, {"alpha": [[0.5]]}, {"loss": "huber"}]
)
def test_bad_lists_are_refused(parameters, coarse):
    with pytest.raises(ValueError, match="alpha"):
        band(**parameters).fit(*coarse)


def test_known_and_new_ids_each_get_their_band(rng):
    assert_band_suits_known_and_new_ids(lambda X, y: band().fit(X, y).predict, rng)


def test_the_band_covers_new_and_known_ids_that_are_numbers(rng):
    numbers, effects = rng.permutation(10_000), rng.normal(size=10_000)

    def visits(customers, n_rows):
        own = rng.choice(customers, n_rows)
        return np.c_[numbers[own], rng.random(n_rows)], effects[own] + rng.normal(0, 0.3, n_rows)

    X, y = visits(range(250), 2500)
    model = band().fit(X, y)
    for new_X, new_y in (visits(range(250), 5000), visits(range(250, 10_000), 5000)):
        low, _, high = model.predict(new_X).T
        assert np.mean((low <= new_y) & (new_y <= high)) == pytest.approx(0.9, abs=0.05)
    median = band(alpha=0.5).fit(X, y)  # which has no band, and learns the known ids
    assert median.score(*visits(range(250), 5000)) > 0.2
