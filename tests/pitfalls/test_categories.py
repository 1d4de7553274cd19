"""Many levels, unknown ones, ordered ones, and the ways in which one level is spelt."""

import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import every_family, make, quick, stores, with_small_forests
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ensembles import DecisionTreeRegressor, GradientBoostingRegressor
from sklearn_ensembles._data.encodings import Encoding
from sklearn_ensembles._data.native_splits import WEAK_EFFECT
from sklearn_ensembles._data.reading import read_table
from sklearn_ensembles._data.target_encoding import native_columns, with_level_effects

pytestmark = pytest.mark.usefixtures("one_thread")

SIZES = ["XS", "S", "M", "L", "XL", "XXL"]
warm_starters = pytest.mark.parametrize("family", ["GradientBoosting", "RandomForest"])


def column(values, dtype=None):
    return pd.DataFrame({"c": pd.Series(values, dtype=dtype)})


def sizes(codes):
    return pd.DataFrame({"size": pd.Categorical.from_codes(codes, SIZES, ordered=True)})


def has_native_splits(model, column):
    features = model._model.sum.features
    return features.is_categorical[features.column == column].any()


@every_family
def test_a_product_decides_one_of_thirty_classes(family, rng):
    product = rng.integers(120, size=4800)
    X = pd.DataFrame({"product": [f"p{i}" for i in product], "noise": rng.normal(size=4800)})
    y = product % 30
    model = with_small_forests(family, "Classifier").fit(X[:2400], y[:2400])
    assert model.score(X[2400:], y[2400:]) > (0.95 if family == "AdaBoost" else 0.97)


@warm_starters
def test_new_ids_of_many_classes_are_judged_by_the_other_columns(family, rng):
    person = rng.permutation(np.arange(12_000) % 1200)
    X = pd.DataFrame(
        {"id": [f"p{i}" for i in person], "x": person % 20 + rng.normal(0, 0.3, 12_000)}
    )
    y, is_known = person % 20, person < 600
    model = with_small_forests(family, "Classifier").fit(X[is_known], y[is_known])
    assert model.score(X[~is_known], y[~is_known]) > 0.75  # x alone gives 0.91


@pytest.mark.parametrize(
    ("family", "n_stores"),
    [
        ("GradientBoosting", 16),
        ("GradientBoosting", 17),
        ("GradientBoosting", 300),
        ("RandomForest", 16),
        ("RandomForest", 300),
        ("ExtraTrees", 17),
        ("ExtraTrees", 60),
    ],
)
def test_each_store_has_its_own_slope(family, n_stores, rng):
    X, y = stores(rng, n_stores, 160 * max(n_stores, 60))
    half = len(y) // 2
    model = with_small_forests(family, "Regressor")
    assert model.fit(X[:half], y[:half]).score(X[half:], y[half:]) > 0.8


def test_default_boosting_finds_a_weak_interaction(rng):
    X, y = stores(rng, 60, 16_000)
    X["z"] = rng.normal(size=len(y))
    y = y + 4 * X["z"]
    model = GradientBoostingRegressor(random_state=0).fit(X[:8000], y[:8000])
    assert np.mean((model.predict(X[8000:]) - y[8000:]) ** 2) < 0.4  # 1.45 without the slopes
    assert not has_native_splits(DecisionTreeRegressor(max_depth=1).fit(X, y), 0)


def test_a_level_acts_on_an_output_that_has_no_target_encoding(rng):
    level = rng.integers(40, size=3000)
    X = column([f"k{i}" for i in level]).assign(x=rng.normal(size=3000))
    Y = np.column_stack([*[X["x"]] * 32, *(rng.normal(size=(8, 40))[:, level])])
    model = quick("RandomForest", "Regressor").fit(X[:2000], Y[:2000])
    assert has_native_splits(model, 0)
    assert model.score(X[2000:], Y[2000:]) > 0.95


@pytest.mark.parametrize("n_levels", [17, 100, 1000])
@pytest.mark.parametrize("copies", [1, 3])
def test_levels_without_an_interaction_get_no_native_splits(n_levels, copies, seeded):
    noise, shop = seeded.integers(n_levels, size=(2, 3000))
    X = pd.DataFrame({"noise": pd.Categorical(noise), "shop": pd.Categorical(shop)})
    X[["a", "b"]] = seeded.normal(size=(3000, 2))
    y = X["a"] * X["b"] + seeded.normal(size=n_levels)[shop] + seeded.standard_t(3, 3000)
    rows = seeded.permutation(np.arange(3000).repeat(copies))
    data = DecisionTreeRegressor()._reader().read(X.iloc[rows], y.iloc[rows], None)
    assert not native_columns(with_level_effects(data), WEAK_EFFECT)


@every_family
@pytest.mark.parametrize("n_levels", [5, 20, 200])
@pytest.mark.parametrize("blanks", [0.02, 0.1, 0.6])
def test_an_unknown_category_does_not_take_the_meaning_of_missing(family, n_levels, blanks, rng):
    is_blank = rng.random(4000) < blanks
    plan = np.where(is_blank, None, [f"k{i}" for i in rng.integers(n_levels, size=4000)])
    y = rng.random(4000) < np.where(is_blank, 0.9, 0.05)
    model = quick(family, "Regressor").set_params(**thorough(family)).fit(column(plan), y)
    unknown, missing = model.predict(column(["new", None]))
    assert unknown < 0.35
    assert missing > 0.5


def thorough(family):
    """Settings that reach the level of y in few trees, with leaves that are not single rows."""
    if family == "GradientBoosting":
        return {"learning_rate": 0.5}
    return {} if family == "AdaBoost" else {"min_samples_leaf": 20}


@every_family
def test_ordered_categories_keep_their_order(family):
    codes = np.repeat([0, 1, 3, 4], [240, 180, 30, 30])
    model = make(family, "Regressor").fit(sizes(codes), 10.0 * codes)
    xs, s, m, large, xl, xxl = model.predict(sizes(range(6)))
    assert xs < s <= m <= large < xl == xxl
    assert_array_equal(model.predict(pd.DataFrame({"size": SIZES})), model.predict(sizes(range(6))))
    assert not model.is_categorical_.any()


@pytest.mark.parametrize(
    "table",
    [
        sizes,
        lambda codes: pa.Table.from_pandas(sizes(codes)),
        lambda codes: pl.DataFrame({"size": np.array(SIZES)[codes]}, {"size": pl.Enum(SIZES)}),
        lambda codes: pd.DataFrame({"size": pd.cut(codes, np.arange(7) - 0.5)}),
    ],
)
def test_ordered_categories_take_a_monotonic_constraint(table):
    codes = np.repeat(np.arange(5), [240, 180, 120, 30, 30])
    model = GradientBoostingRegressor(n_estimators=100, monotonic_cst={"size": 1})
    predicted = model.fit(table(codes), 10.0 * codes - 15 * (codes == 2)).predict(
        table(np.arange(6))
    )
    assert (np.diff(predicted) >= 0).all()
    assert predicted[5] == pytest.approx(40, abs=1)


def test_an_undeclared_ordered_category_is_the_middle_one_and_not_missing():
    codes = np.arange(70) % 7 - 1
    model = DecisionTreeRegressor().fit(sizes(codes), codes)
    assert model.predict(pd.DataFrame({"size": ["huge", None]})).tolist() == [2, -1]


def test_listing_an_ordered_column_drops_its_order():
    codes = np.arange(60) % 6
    model = DecisionTreeRegressor(max_depth=1, categorical_features=["size"])
    assert model.fit(sizes(codes), codes % 2).score(sizes(codes), codes % 2) == 1


@pytest.mark.parametrize(
    ("in_fit", "at_predict"),
    [
        (column(["101", "007", "A7"]), column([101, 7])),
        (column(["101", "007", "A7"]), column([101.0, 7.0])),
        (column(["1", "2", "3+"]), column(["1.0", "2.0"])),
        (column(["1.0", "2.50", "x"]), column(["1", "2.5"])),
        (column(["True", "False", "maybe"]), column([True, False])),
        (column([1, 2, 3]), column(["1", "2.0"])),
        (column([0.1, 0.2, 0.3], "float32"), column([0.1, 0.2])),
        (column([0.1, 0.2, 0.3]), column([0.1, 0.2], "float32")),
        (column(["Malm\u00f6", "Orle\u0301ans", "x"]), column(["Malmo\u0308", "Orl\u00e9ans"])),
        (column([Decimal(10**18 + i) for i in range(3)]), column([10**18, 10**18 + 1])),
        (column(["1.1", "1.10", "2"]), column(["1.1", "1.10"])),
    ],
)
def test_a_level_matches_however_it_is_spelt(in_fit, at_predict):
    rows = np.repeat(range(3), [2, 2, 9])  # so that an unknown level would be the third
    model = DecisionTreeRegressor(categorical_features=["c"]).fit(in_fit.iloc[rows], rows)
    assert model.predict(at_predict).tolist() == [0, 1]


def test_whole_numbers_are_not_rounded_into_a_match():
    rows = np.repeat(range(2), [2, 9])
    model = DecisionTreeRegressor(categorical_features=["c"]).fit(column(2**24 + 8 * rows), rows)
    assert model.predict(column([2**24, 2**24 + 1])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("in_fit", "at_predict", "message"),
    [
        (["a", "b"], [1], "'c' held text in fit, but now holds numbers"),
        ([1, 2], ["1", "b"], "'c' held numbered categories in fit, but now holds text such as 'b'"),
        (["7", "007"], [7], "'c' holds the number 7, which may be the category '007' or '7'"),
    ],
)
def test_a_batch_that_cannot_be_matched_is_refused(in_fit, at_predict, message):
    model = DecisionTreeRegressor(categorical_features=["c"]).fit(column(in_fit), [0, 1])
    with pytest.raises(ValueError, match=message):
        model.predict(column(at_predict))


def test_a_batch_whose_codes_happen_to_be_all_digits():
    text = "ticket,y\n" + "101,0\n202,10\nA7,20\n" * 40
    table, batch = pd.read_csv(io.StringIO(text)), pd.read_csv(io.StringIO(text), nrows=2)
    model = DecisionTreeRegressor().fit(table[["ticket"]], table["y"])
    assert model.predict(batch[["ticket"]]).tolist() == [0, 10]


@warm_starters
@pytest.mark.parametrize(("first", "second"), [(4, 8), (10, 30), (20, 40)])
def test_a_warm_start_learns_new_levels_and_keeps_its_old_trees(family, first, second):
    def batch(n_levels):
        level = np.tile(np.arange(n_levels), 100)
        return column([f"s{(7 * i) % 40}" for i in level]), 10.0 * (level % 2)

    X, y = batch(second)
    X.loc[:1, "c"] = [None, "s0"]
    asked = pd.concat([X[:second], column(["never"])])
    model = quick(family, "Regressor", warm_start=True).fit(*batch(first))
    before = [tree.predict(asked) for tree in np.ravel(model.estimators_)]
    model = pickle.loads(pickle.dumps(model.set_params(n_estimators=200).fit(X, y)))
    assert model.score(X, y) > 0.95
    assert_allclose([tree.predict(asked) for tree in np.ravel(model.estimators_)[:10]], before)


@warm_starters
def test_a_warm_start_refuses_new_ordered_levels(family):
    model = quick(family, "Regressor", warm_start=True).fit(sizes([0, 1] * 20), [0, 1] * 20)
    with pytest.raises(ValueError, match=r"cannot add 'huge' to the ordered .* 'size'"):
        model.set_params(n_estimators=20).fit(pd.DataFrame({"size": ["S", "huge"]}), [0, 1])


def test_a_warm_start_keeps_apart_two_spellings_of_one_batch():
    model = GradientBoostingRegressor(n_estimators=5, warm_start=True)
    model.fit(column(["1.1", "1.2", "beta"] * 30), [0, 1, 2] * 30)
    model.set_params(n_estimators=99).fit(column(["1.1", "1.10", "1.20"] * 30), [0, 9, 1] * 30)
    assert model._model.schema.levels(0) == ["1.1", "1.2", "beta", "1.10"]
    assert_allclose(model.predict(column(["1.1", "1.10"])), [0, 9], atol=0.1)


@pytest.mark.parametrize("partner", ["number", "parabola", "few", "many"])
def test_an_interaction_is_found_wherever_its_partner_stands(partner, rng):
    store, other = rng.integers(30, size=(2, 4000))
    X = (
        pd.DataFrame(rng.normal(size=(4000, 150)))
        .add_prefix("x")
        .assign(store=pd.Categorical(store))
    )
    X["last"] = {"few": pd.Categorical(other % 5), "many": pd.Categorical(other)}.get(
        partner, other
    )
    by_other = {"number": other - 14.5, "parabola": abs(other - 14.5) - 7.5}
    y = rng.normal(size=(30, 30))[store, other % (5 if partner == "few" else 30)]
    y = (-1) ** store * by_other[partner] if partner in by_other else y
    assert has_native_splits(DecisionTreeRegressor(max_depth=1).fit(X, y), 150)


def test_a_model_of_format_1_keeps_its_rules():
    def literal(kind, levels):
        return lambda cells: (
            Encoding(kind, levels, is_literal=True)
            .apply(read_table(column(cells)).column(0), "c")
            .tolist()
        )

    assert literal("text", ["1", "o\u0308"])(["1", "1.0", "o\u0308", "\u00f6"]) == [1, 0, 2, 0]
    assert literal("numbered categories", [1e18])([Decimal(10**18 + 1)]) == [1]
    assert literal("numbered categories", [10**18])([10**18 + 1]) == [0]
    assert literal("text and numbers", [str(10**18), "x"])([Decimal(10**18 + 1)]) == [1]
    with pytest.raises(ValueError, match="held text in fit, but now holds numbers"):
        literal("text", ["007", "x"])([7])
    with pytest.raises(ValueError, match="held numbered categories in fit, but now holds text"):
        literal("numbered categories", [1, 2])(["2.0"])
