import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import (
    both_kinds,
    every_family,
    mixed_table,
    quick,
    scores,
    target_for,
    with_small_forests,
)
from numpy.testing import assert_array_equal
from scipy import sparse

pytestmark = pytest.mark.usefixtures("one_thread")

# For what is decided as X is read, which all families do with the same code.
one_family = pytest.mark.parametrize("family", ["GradientBoosting"])


@every_family
@pytest.mark.parametrize("value", [1.0, np.inf, -np.inf])
def test_missingness_alone_is_split_on(family, value):
    X, y = np.tile([value, np.nan], 30)[:, None], np.tile([0, 1], 30)
    assert_array_equal(quick(family, "Classifier").fit(X, y).predict(X), y)


@every_family
@pytest.mark.parametrize("majority", [0, 1])
def test_values_first_missing_at_predict_follow_the_majority(family, majority, frame):
    y = np.where(np.arange(200) < 150, majority, 1 - majority)
    for values, unknown in [(y * 1.0, [np.nan]), (np.array(["a", "b"])[y], ["new", None])]:
        model = quick(family, "Regressor").fit(frame({"x": values}), y)
        expected = model.predict(frame({"x": values[:1]}))[0]
        assert_array_equal(model.predict(frame({"x": unknown})), expected)


@every_family
def test_categories_are_matched_by_value(family, rng):
    X, y = mixed_table(rng)
    X["number"] = pd.Categorical(np.digitize(y, [0, 1, 2]) * 7)
    model = quick(family, "Regressor").fit(X, y)
    changed = X.assign(
        small=pd.Categorical(X["small"], categories=list("zdcba")),
        large=pd.Categorical(" " + X["large"] + " "),
        number=X["number"].astype(float),
    )
    changed.loc[0, "number"] = np.nan
    assert_array_equal(model.predict(changed)[1:], model.predict(X)[1:])


@every_family
@pytest.mark.parametrize("n_levels", [4, 300])
def test_categories_of_any_cardinality_are_learnt(family, n_levels, rng):
    codes = rng.integers(0, n_levels, 12_000)
    X, y = pd.DataFrame({"c": pd.Categorical(codes)}), rng.permutation(n_levels)[codes] % 2
    assert (
        with_small_forests(family, "Classifier").fit(X[:9000], y[:9000]).score(X[9000:], y[9000:])
        > 0.99
    )


@every_family
def test_a_large_category_without_signal_does_not_crowd_out_the_rest(family, rng):
    X = pd.DataFrame(rng.normal(size=(8000, 3)), columns=list("abc"))
    y = X["a"] + X["b"] * X["c"] + rng.normal(0, 0.5, 8000)
    noisy = X.assign(noise=pd.Categorical(rng.integers(0, 3000, 8000)))
    clean, burdened = (
        with_small_forests(family, "Regressor").fit(one[:6000], y[:6000]) for one in (X, noisy)
    )
    assert burdened.score(noisy[6000:], y[6000:]) > clean.score(X[6000:], y[6000:]) - 0.03
    # Trees grown in full spend some gain on any noise, so they are held to what numbers would get.
    numeric = with_small_forests(family, "Regressor").fit(
        X.assign(noise=rng.random(8000))[:6000], y[:6000]
    )
    assert burdened.feature_importances_[3] < max(0.05, 2 * numeric.feature_importances_[3])


@one_family
def test_every_column_type_gives_equal_results_in_every_library(family, rng):
    def column(values, gaps=True):
        return [
            None if gaps and i % 7 == 0 else values[i % len(values)] for i in rng.permutation(400)
        ]

    start = dt.datetime(2020, 1, 1)
    data = {
        "text": column(["a", "b", "ü"]),
        "many, {levels}": column([f"v{i}" for i in range(30)]),
        "flag": column([True, False], gaps=False),
        "maybe": column([True, False]),
        "count": column([1, 2, 3, 4]),
        "": column([0.5, 1.5, -2.0]),
        "money": column([Decimal("1.10"), Decimal("2.25")]),
        "when": column([start + dt.timedelta(hours=h) for h in range(9)]),
        "day": column([start.date() + dt.timedelta(days=d) for d in range(9)]),
        "span": column([dt.timedelta(milliseconds=m) for m in range(9)]),
        "clock": column([dt.time(h, 30) for h in range(9)]),
        "nothing": [None] * 400,
    }
    y = rng.normal(size=400)
    plain = pd.DataFrame(data)
    tables = [
        plain.astype(object),
        plain.convert_dtypes(),
        plain.astype({"text": "category", "many, {levels}": "category", "when": "category"}),
        pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
        pa.table(data),
        pl.DataFrame(data),
        pl.DataFrame(data).cast({"text": pl.Categorical, "many, {levels}": pl.Categorical}),
    ]
    model = quick(family, "Regressor").fit(plain, y)
    assert model.feature_importances_[:-1].all()
    for table in tables:
        assert_array_equal(model.predict(table), model.predict(plain))
        assert_array_equal(
            quick(family, "Regressor").fit(table, y).predict(plain), model.predict(plain)
        )


@one_family
@pytest.mark.parametrize(
    "names",
    [[3, 1, 2, 0], [1.0, np.nan, 2.0, 3.0], ["a", 1, 2.5, "d"], [("a", i) for i in range(4)]],
)
def test_any_column_name_is_accepted(family, names, rng):
    X, y = mixed_table(rng)
    renamed = X.set_axis(names, axis=1)
    model = quick(family, "Regressor").fit(renamed, y)
    assert_array_equal(model.predict(renamed), quick(family, "Regressor").fit(X, y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(renamed.iloc[:, ::-1])


@one_family
def test_numbers_saved_as_text_are_refused_unless_declared(family, frame):
    X, y = frame({"size": [*(str(i / 10) for i in range(50)), "?"] * 2}), np.arange(102)
    with pytest.raises(ValueError, match=r"'size'.*'\?'.*to_numeric.*categorical_features"):
        quick(family, "Regressor").fit(X, y)
    assert quick(family, "Regressor", categorical_features=["size"]).fit(X, y).is_categorical_.all()


@one_family
@pytest.mark.parametrize(
    "form",
    [
        *(
            "{} kg",
            "{},5",
            "1,{:03}.98",
            "${}.50",
            "{}%",
            "1 {:03},50 €",
            "({}.5)",
            "{}kg",
            "{} miles",
            "USD {}",
        ),
        *(
            "{} Jan 2024",
            "March {}, 2024",
            "{:02}/01/2024",
            "1/{}/24 9:30 PM",
            "9:{:02}",
            "Jan {}, 2024 9:30 AM",
        ),
    ],
)
def test_formatted_numbers_and_dates_are_refused_unless_declared(family, form, frame):
    X, y = frame({"note": [form.format(i + 1) for i in range(25)] * 4}), np.arange(100)
    with pytest.raises(ValueError, match=r"'note' is text, but.*to_datetime.*categorical_features"):
        quick(family, "Regressor").fit(X, y)
    assert quick(family, "Regressor", categorical_features=["note"]).fit(X, y).is_categorical_.all()


@one_family
@pytest.mark.parametrize(
    "form",
    [
        "A{}",
        "{}B",
        "market {}",
        "{}-4711",
        "{} Main Street",
        "T{}",
        "{0}-{0}",
        "10.0.0.{}",
        "1.{}.0",
        "2024-01-05-{:02}",
    ],
)
def test_codes_with_digits_are_categories(family, form):
    X = pd.DataFrame({"code": [form.format(i) for i in range(25)] * 4})
    assert quick(family, "Regressor").fit(X, np.arange(100)).is_categorical_.all()


@one_family
def test_text_that_differs_in_every_row_gets_a_warning(family, frame):
    with pytest.warns(UserWarning, match="Column 'note' is text that differs in nearly every row"):
        quick(family, "Regressor").fit(frame({"note": [f"user-{i}" for i in range(99)]}), range(99))


@one_family
@pytest.mark.parametrize(
    ("zone", "form"),
    [
        (None, "%Y-%m-%d"),
        (None, "%Y-%m-%d %H:%M:%S"),
        ("UTC", "%Y-%m-%dT%H:%M:%S.%fZ"),
        ("Europe/Oslo", "%Y-%m-%dT%H:%M%z"),
    ],
)
def test_iso_text_is_read_as_dates(family, zone, form, rng):
    days = rng.permutation(400)
    dates = pd.DataFrame({"day": pd.date_range("2024", periods=400, tz=zone)[days]})
    dates.loc[7, "day"] = pd.NaT
    text = dates.assign(day=dates["day"].dt.strftime(form))
    expected = quick(family, "Regressor").fit(dates[:300], days[:300]).predict(dates)
    model = quick(family, "Regressor").fit(text[:300], days[:300])
    assert_array_equal(model.predict(text), expected)
    assert_array_equal(model.predict(dates), expected)
    with pytest.raises(ValueError, match=r"'day' held dates.* now holds text such as '31/01/2024'"):
        model.predict(pd.DataFrame({"day": ["31/01/2024"]}))


@one_family
@pytest.mark.parametrize(
    "table",
    [
        lambda cells: pa.table({"c": pa.array(cells, pa.string_view())}),
        lambda cells: pa.table({"c": pa.array(cells).dictionary_encode()}),
        lambda cells: pa.table({"c": pa.array(cells).dictionary_encode()}).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
        lambda cells: pd.DataFrame({"c": pd.array(cells, pd.ArrowDtype(pa.string_view()))}),
    ],
)
def test_nulls_in_arrow_text_are_missing(family, table):
    cells, y = ["a", None, "b"] * 20, [0, 1, 2] * 20
    model = quick(family, "Classifier").fit(table(cells), y)
    assert_array_equal(model.predict(pd.DataFrame({"c": cells})), y)


@every_family
@pytest.mark.parametrize("in_fit", ["float32", "float64"])
@pytest.mark.parametrize(("middle", "decimals"), [(0, 1), (0, 2), (500, 1)])
def test_rounded_values_predict_alike_in_either_precision(family, in_fit, middle, decimals, rng):
    X = rng.normal(middle, size=(3000, 3)).round(decimals)
    model = quick(family, "Regressor").fit(X[:500].astype(in_fit), rng.normal(X[:500, 0]))
    assert_array_equal(model.predict(X), model.predict(X.astype("float32")))


@one_family
@pytest.mark.parametrize("cell", [{"a": 1}, [1], object()])
def test_a_cell_that_is_neither_text_nor_number_is_a_type_error(family, cell):
    X = pd.DataFrame({"odd": ["a"] * 200 + [cell]})
    with pytest.raises(TypeError, match=r"'odd'.*argument must be .* string.* number"):
        quick(family, "Regressor").fit(X, np.arange(201))


@every_family
def test_changed_columns_are_named(family, rng):
    X, y = mixed_table(rng)
    model = quick(family, "Regressor").fit(X, y)
    for changed, message in [
        (X.assign(x="high"), "'x' held numbers in fit, but now holds text such as 'high'"),
        (X.assign(small=1.0), "'small' held text in fit, but now holds numbers"),
        (X[["gaps", "small", "x", "large"]], "same order.*\n- gaps\n- x\n"),
        (X.drop(columns="gaps"), "now missing:\n- gaps"),
        (X.assign(extra=0), "unseen at fit time:\n- extra"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(changed)


@every_family
@both_kinds
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_and_dense_give_the_same_model(family, kind, container, rng):
    X = rng.normal(size=(700, 6)) * (rng.random((700, 6)) < 0.5)
    X[:, 0], X[:, 1] = rng.integers(0, 4, 700), rng.integers(0, 30, 700)
    y = target_for(kind, X[:, 0] % 2 + X[:, 1] % 3 + X[:, 2:].sum(axis=1))
    X[::9, 2] = np.nan
    models = [
        quick(family, kind, categorical_features=[0, 1]).fit(one, y) for one in (X, container(X))
    ]
    for model, table in [(models[0], container(X)), (models[1], X), (models[1], container(X))]:
        assert_array_equal(scores(model, table), scores(models[0], X))


@every_family
def test_unsorted_and_repeated_sparse_entries_are_summed_in_a_copy(family, rng):
    rows = rng.integers(0, 100, 300)
    X = sparse.csc_array((rng.random(300), rows.copy(), np.array([0, 150, 300])), (100, 2))
    y, dense = rng.random(100), X.toarray()
    model = quick(family, "Regressor").fit(X, y)
    assert_array_equal(model.predict(X), model.predict(dense))
    assert_array_equal(X.indices, rows)


@every_family
def test_any_layout_gives_the_same_model_and_is_not_written_to(family, rng, tmp_path):
    X, y = rng.integers(0, 100, (300, 4)).astype(float), rng.random(300)
    np.save(tmp_path / "X.npy", X)
    expected = quick(family, "Regressor").fit(X, y).predict(X)
    y.flags.writeable = False
    for layout in (
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X.astype(np.uint8),
        X.astype(np.float16),
        X.astype(object),
        X.tolist(),
    ):
        assert_array_equal(quick(family, "Regressor").fit(layout, y).predict(layout), expected)
        assert_array_equal(layout, X)


@every_family
def test_masked_cells_are_missing(family, rng):
    X, y = np.ma.masked_greater(rng.random((200, 2)), 0.8), rng.random(200)
    masked, filled = (quick(family, "Regressor").fit(one, y) for one in (X, X.filled(np.nan)))
    assert_array_equal(masked.predict(X), filled.predict(X.filled(np.nan)))


@one_family
@pytest.mark.parametrize(
    "table",
    [
        lambda ids: pd.DataFrame({"id": pd.array(ids, "Int64")}),
        lambda ids: pl.DataFrame({"id": ids}),
        lambda ids: pl.DataFrame({"id": ids}, {"id": pl.Int128}),
        lambda ids: pl.DataFrame({"id": ids}, {"id": pl.UInt128}),
        lambda ids: pd.DataFrame({"id": [v and Decimal(v) for v in ids]}),
        lambda ids: pa.table({"id": pa.array(ids).dictionary_encode()}),
    ],
)
def test_large_identifiers_keep_their_digits_beside_a_gap(family, table):
    ids = [2**60 + 1, 2**60 + 2]
    model = quick(family, "Classifier", categorical_features=[0]).fit(table(ids * 20), [0, 1] * 20)
    assert_array_equal(model.predict(table([*ids, None]))[:2], [0, 1])
    assert_array_equal(model.predict(pd.DataFrame({"id": ids})), [0, 1])


@one_family
def test_a_declared_column_may_arrive_as_numbers_when_its_text_is_absent(family):
    X, y = pd.DataFrame({"rooms": ["1", "2", "3+"] * 20}), [0, 1, 2] * 20
    model = quick(family, "Classifier", categorical_features=["rooms"]).fit(X, y)
    assert_array_equal(model.predict(pd.DataFrame({"rooms": [1, 2]})), [0, 1])


@every_family
def test_one_row_gets_what_it_gets_in_a_batch(family, rng):
    X, y = mixed_table(rng)
    X = X.assign(small=pd.Categorical(X["small"].where(y > 1)), large=pd.Categorical(X["large"]))
    model = quick(family, "Regressor").fit(X, y)
    assert_array_equal([model.predict(X[i : i + 1])[0] for i in range(20)], model.predict(X)[:20])
    with pytest.raises(ValueError, match="several columns named 'x'"):
        model.fit(X[["x", "x"]], y)


@one_family
def test_iso_months_are_the_periods_that_they_name(family):
    months = pd.DataFrame({"month": pd.period_range("2020", periods=48, freq="M")})
    model = quick(family, "Regressor").fit(months.astype(str), np.arange(48))
    assert_array_equal(model.predict(months), model.predict(months.astype(str)))


@one_family
def test_iso_dates_with_a_stray_are_refused_unless_declared(family):
    X = pd.DataFrame({"day": [f"2024-03-0{d}" for d in range(1, 9)] * 10 + ["unknown"]})
    with pytest.raises(ValueError, match="'day' is text that holds dates and also 'unknown'"):
        quick(family, "Regressor").fit(X, np.arange(81))
    model = quick(family, "Regressor").fit(X[:80].astype("category"), np.arange(80))
    assert np.isfinite(model.predict(X)).all()
