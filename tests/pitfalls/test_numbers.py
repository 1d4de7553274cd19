import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import every_family, make, mixed_table, quick, with_small_forests
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

pytestmark = [every_family, pytest.mark.usefixtures("one_thread")]

BIGGEST = np.finfo(float).max


@pytest.mark.parametrize(
    "pair",
    [
        np.array([20240103, 20240104]),
        np.array([0, 1e-8]),
        np.array([0, 5e-324]),
        np.array([1, np.inf]),
        np.array([-np.inf, 1]),
        np.array([-np.inf, np.inf]),
        np.array([BIGGEST, np.inf]),
        np.array([1, np.nextafter(1, 2)]),
        np.array([np.nextafter(1, 0), 1]),
        np.array([1, np.nextafter(np.float32(1), np.float32(2))], np.float32),
        np.array([np.nextafter(BIGGEST, 0), BIGGEST]),
        np.array([-BIGGEST, BIGGEST]),
        np.array(["2024-01-03T00:00:00.000000001", "2024-01-03T00:00:00.000000002"], "M8[ns]"),
    ],
    ids=str,
)
def test_two_values_are_told_apart(family, pair):
    X, y = np.tile(pair, 30)[:, None], np.tile([0, 1], 30)
    model = quick(family, "Classifier").fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_array_equal(model.predict(X[:2]), y[:2])


def test_the_same_instant_gives_the_same_prediction(family, rng):
    times = pd.Series(
        pd.to_datetime(1_700_000_000_000 + rng.integers(0, 3000, 300), unit="ms", utc=True)
    )
    X = pd.DataFrame({"t": times.dt.as_unit("ns")})
    model = quick(family, "Regressor").fit(X, np.sin(times.rank() / 9))
    expected = model.predict(X)
    assert len(set(expected)) > 10
    tokyo = times.dt.tz_convert("Asia/Tokyo")
    for other in (times.dt.as_unit("ms"), times.dt.as_unit("us"), tokyo, tokyo.astype(object)):
        assert_array_equal(model.predict(pd.DataFrame({"t": other})), expected)
    assert_array_equal(model.predict(pl.from_pandas(pd.DataFrame({"t": tokyo}))), expected)
    with pytest.raises(ValueError, match="'t' held dates with a time zone in fit"):
        model.predict(pd.DataFrame({"t": times.dt.tz_localize(None)}))


def test_a_few_positives_far_out_are_found(family, rng):
    X, y = rng.normal(size=(50_000, 2)), np.arange(50_000) < 25
    X[y, 0] = rng.uniform(8, 9, 25)
    assert_array_equal(with_small_forests(family, "Classifier").fit(X, y).predict(X), y)


def test_predictions_scale_and_shift_with_y(family, rng):
    X, y = mixed_table(rng)
    y = np.round(y * 1024) / 1024  # so that the shift itself loses nothing
    expected = with_small_forests(family, "Regressor").fit(X, y).predict(X)
    for scale, shift in [(1e-9, 0), (1e20, 0), (1, 1e9)]:
        found = with_small_forests(family, "Regressor").fit(X, y * scale + shift).predict(X)
        assert_allclose((found - shift) / scale, expected, atol=1e-4)


def test_huge_targets_do_not_drown_the_rest(family, rng):
    X = np.column_stack([rng.random(4000), np.arange(4000) < 40])
    y = np.where(X[:, 1], 1e6, np.sin(6 * X[:, 0]))
    # A forest's nodes would otherwise be kept from the column that marks them, half of the time.
    settings = {"max_features": None} if family in ("RandomForest", "ExtraTrees") else {}
    assert with_small_forests(family, "Regressor", **settings).fit(X, y).score(X[40:], y[40:]) > 0.9


def test_twenty_separable_rows_are_learnt(family, rng):
    X, y = rng.normal(size=(20, 3)), np.arange(20) % 2
    X[:, 1] += 10 * y
    assert make(family, "Classifier").fit(X, y).score(X, y) == 1
    assert make(family, "Regressor").fit(X, y).score(X, y) > 0.9


def test_a_sparse_matrix_of_more_than_2_31_cells_is_never_made_dense(family):
    n_rows, n_columns = 300_000, 8_000
    rows = np.arange(n_rows - 3000, n_rows)
    X = sparse.csr_array((np.ones(3000), (rows, np.full(3000, n_columns - 1))), (n_rows, n_columns))
    y = np.arange(n_rows) >= rows[0]
    model = quick(family, "Regressor")
    model.set_params(**{"n_estimators": 2} if "n_estimators" in model.get_params() else {})
    predictions = model.fit(X, y).predict(X)
    assert predictions[y].min() > predictions[~y].max()
