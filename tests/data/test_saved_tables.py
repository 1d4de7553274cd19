"""A table as people save it gives the clean table's model, or a message that names the cause."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from sklearn_ensembles import GradientBoostingClassifier, RandomForestRegressor


@pytest.fixture
def table(rng):
    n = 200
    table = pd.DataFrame(
        {
            "price": rng.uniform(1, 90, n).round(2),
            "rooms": pd.array(rng.choice([1, 2, 3, 4, None], n), "Int64"),
            "area": rng.choice([0.5, 1.5, 2.5], n),
            "town": rng.choice(["Ayr", "Bath", "Cork", None], n),
        }
    )
    odds = table["price"] / 30 + table["rooms"].fillna(5) - 3 * (table["town"] == "Bath")
    return table.assign(sold=np.where(odds + rng.normal(size=n) > 4, "yes", "no"))


@pytest.fixture(params=["pandas", "polars"])
def fit(request):
    def fit(text, separator=","):
        if request.param == "pandas":
            read = pd.read_csv(
                io.StringIO(text), sep=separator, keep_default_na=False, na_values=""
            )
        else:
            read = pl.read_csv(io.StringIO(text), separator=separator)
        X = read[[name for name in read.columns if name != "sold"]]
        model = GradientBoostingClassifier(n_estimators=10, random_state=0)
        return model.fit(X, read["sold"]).predict_proba(X)

    return fit


def test_semicolons_line_ends_and_spaces_around_text_change_nothing(fit, table):
    padded = table.assign(town=table["town"].where(table.index % 2 == 0, " " + table["town"] + " "))
    saved = padded.to_csv(index=False, sep=";", lineterminator="\r\n")
    assert_array_equal(fit(saved, ";"), fit(table.to_csv(index=False)))


def test_decimal_commas_are_named(fit, table):
    with pytest.raises(ValueError, match=r"'price' is text, but .* numbers or dates such as '\d+,"):
        fit(table.to_csv(index=False, sep=";", decimal=","), ";")


def test_a_few_values_with_decimal_commas_are_categories(fit, table):
    table = table[["area", "sold"]]
    as_letters = table.assign(area=table["area"].map({0.5: "a", 1.5: "b", 2.5: "c"}))
    saved = table.to_csv(index=False, sep=";", decimal=",")
    assert_array_equal(fit(saved, ";"), fit(as_letters.to_csv(index=False)))


@pytest.mark.parametrize("gap", ["N/A", "NULL", "?", "#DIV/0!"])
def test_a_word_for_a_gap_among_numbers_is_named(gap, fit, table):
    table.loc[3, "price"] = np.nan
    with pytest.raises(ValueError, match=f"'price' is text, .* except for '{re.escape(gap)}'"):
        fit(table.to_csv(index=False, na_rep=gap))


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%d.%m.%Y %H:%M"])
def test_ambiguous_dates_are_named(layout, fit, table, rng):
    table["day"] = pd.to_datetime(rng.integers(0, 150, len(table)), unit="D")
    with pytest.raises(ValueError, match="'day' is text, but its values are numbers or dates"):
        fit(table.to_csv(index=False, date_format=layout))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("kind", ["csv", "parquet", "json"])
def test_a_saved_table_gives_the_predictions_of_the_original(kind, library, table, rng):
    n, days = len(table), pd.to_timedelta(rng.integers(0, 400, len(table)), "D")
    X = table.drop(columns="sold").assign(
        code=rng.choice(["007", "12", "1.50", "A7", None], n),
        shop=pd.Categorical(rng.integers(0, 25, n)),
        rate=pd.Categorical(rng.choice(np.float32([0.1, 0.2, 0.7]), n)),
        size=pd.Categorical(rng.choice(["S", "M", "L", None], n), ["S", "M", "L"], ordered=True),
        flag=pd.array(rng.choice([True, False, None], n), "boolean"),
        day=(pd.Timestamp("2024-01-01") + days).where(rng.random(n) < 0.9),
        seen=pd.Timestamp("2024-01-01 09:30:00.25", tz="Europe/Oslo") + days[::-1],
    )
    model = RandomForestRegressor(10, max_features=2, random_state=0).fit(X, rng.normal(size=n))
    assert model.feature_importances_.all()
    expected = model.predict(X)
    assert_array_equal(model.predict(saved_and_read(X, kind, library)), expected)
    # Alone, a row's types depend on its code and on which of its cells are missing.
    rows = np.union1d(X.drop_duplicates("code").index, [*range(10), *X.isna().idxmax()])
    by_row = [model.predict(saved_and_read(X[i : i + 1], kind, library))[0] for i in rows]
    assert_array_equal(by_row, expected[rows])


def saved_and_read(X, kind, library):
    options = {"orient": "records", "date_format": "iso"} if kind == "json" else {"index": False}
    file = io.BytesIO()
    getattr(X, f"to_{kind}")(file, **options)
    file.seek(0)
    return getattr(pd if library == "pandas" else pl, f"read_{kind}")(file)


def test_only_free_text_is_referred_to_the_automatic_ensemble():
    X, y = pd.DataFrame({"id": [f"id{i}" for i in range(50)]}), np.arange(50)
    with pytest.warns(UserWarning, match="If it is an identifier, drop it") as caught:
        RandomForestRegressor(1).fit(X, y)
    assert "AutoEnsemble" not in str(caught[0].message)
    with pytest.warns(UserWarning, match="For free text, use AutoEnsemble"):
        RandomForestRegressor(1).fit(X + " is late again", y)


def test_codes_and_bands_are_categories_without_a_warning(fit, table, rng):
    bands, letters = np.array(["10-20", "20-30", "30-40", "40+"]), np.array(list("abcd"))
    index = rng.integers(0, 4, len(table))
    with_bands, with_letters = (table.assign(age=levels[index]) for levels in (bands, letters))
    assert_array_equal(fit(with_bands.to_csv(index=False)), fit(with_letters.to_csv(index=False)))


def test_empty_rows_are_named(fit, table):
    with pytest.raises(ValueError, match=r"y contains NaN or missing labels\. Drop those rows"):
        fit(table.to_csv(index=False) + ",,,,\n")


def test_a_label_with_stray_spaces_does_not_become_a_class(fit, table):
    table.loc[5, "sold"] = "yes "
    with pytest.raises(ValueError, match="'yes' and 'yes ', which differ only in spaces"):
        fit(table.to_csv(index=False))


def test_a_word_for_a_gap_among_labels_is_named(fit, table):
    table.loc[5, "sold"] = "N/A"
    with pytest.warns(UserWarning, match="label 'N/A', which looks like a missing value"):
        fit(table.to_csv(index=False))


def test_a_quantity_with_decimal_commas_is_named_as_a_target_of_a_classifier(fit, table):
    table["sold"] = table.pop("price")
    with pytest.warns(UserWarning, match=r"y has \d+ classes in 200 rows, such as '\d+,\d+'"):
        fit(table[["town", "sold"]].to_csv(index=False, sep=";", decimal=","), ";")
