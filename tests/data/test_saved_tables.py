"""A table as people save it gives the clean table's model, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from sklearn_ensembles import GradientBoostingClassifier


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


@pytest.mark.parametrize(("column", "shown"), [("price", r"\d+,\d+"), ("area", "0,5")])
def test_decimal_commas_are_named(column, shown, fit, table):
    with pytest.warns(UserWarning, match=f"'{column}' is text that looks like numbers.*{shown}"):
        fit(table[[column, "sold"]].to_csv(index=False, sep=";", decimal=","), ";")


@pytest.mark.parametrize("gap", ["N/A", "NULL", "?", "#DIV/0!"])
def test_a_word_for_a_gap_among_numbers_is_named(gap, fit, table):
    with pytest.warns(UserWarning, match="'rooms' is text that looks like numbers") as caught:
        fit(table.to_csv(index=False, na_rep=gap))
    assert gap in str(caught[0].message)
    table.loc[3, "price"] = np.nan
    with pytest.raises(ValueError, match="'price' is text, but its values are numbers, except"):
        fit(table.to_csv(index=False, na_rep=gap))


@pytest.mark.parametrize("n_days", [4, 150])
@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y %H:%M"])
def test_dates_as_text_are_named(layout, n_days, fit, table, rng):
    table["day"] = pd.to_datetime(rng.integers(0, n_days, len(table)), unit="D")
    with pytest.warns(UserWarning, match="'day' is text that looks like numbers or dates"):
        fit(table.to_csv(index=False, date_format=layout))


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
