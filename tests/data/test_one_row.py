"""A frame of one row is read by its cells, and must give just what a batch gives."""

import datetime as dt
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimators import FAMILIES, WITHOUT_Y, categories_of_every_kind, mixed_table, quick, scores
from numpy.testing import assert_array_equal

from sklearn_ensembles._data.encodings import NUMBERS, Encoding
from sklearn_ensembles._data.reading import read_row, read_table
from sklearn_ensembles._data.schema import Pair, Schema

LONG_ID = 2**53 + 1
TEXTS = ["007", "1.5", "True", "a", "caf\u00e9"]
ENCODINGS = {
    "numbers": NUMBERS,
    "nothing": Encoding("nothing"),
    "text": Encoding("text", TEXTS),
    "words": Encoding("text", ["a", "b"]),
    "ambiguous": Encoding("text", ["007", "7"]),
    "ordered": Encoding("text", TEXTS[::-1], is_ordered=True),
    "text and numbers": Encoding("text and numbers", ["1", *TEXTS]),
    "numbered": Encoding("numbered categories", [0, 0.1, 1, 7, LONG_ID - 1, LONG_ID]),
    "ordered numbers": Encoding("numbered categories", [7, 1, 0], is_ordered=True),
    "literal text": Encoding("text", TEXTS, is_literal=True),
    "literal numbers": Encoding("numbered categories", [0.1, 1.0, 7.0], is_literal=True),
    "dates": Encoding("dates", origin=1.7e9),
    "zoned": Encoding("dates with a time zone", origin=1.7e9),
    "durations": Encoding("durations"),
}

WORDS = ["a", " a ", "", " ", "new", "cafe\u0301", "7", "7.0", "007", "true", "nan", None]
WORDS += ["2024-01-31", "2024-01-31T09:30:00.25Z"]
FLOATS = [0.1, -0.0, 1.5, 7.0, 8.0, np.inf, np.nan]
INTEGERS = [0, 1, 7, 8, LONG_ID]
INSTANTS = np.array(["2024-01-31T09:30:00.123456789", "1960-01-01T00:00:00.1", "NaT"], "M8[ns]")
FAR_DAYS = np.array(["0001-01-01", "20000-01-01"], "M8[ms]")
OBJECTS = [*WORDS, *FLOATS, *INTEGERS, True, 2**70, 10**400, Decimal("7.0"), b"a", np.str_("a")]
OBJECTS += [np.float32(0.1), np.timedelta64(7, "s"), pd.NA, pd.NaT, pd.Timestamp(INSTANTS[0])]
OBJECTS += [dt.date(2024, 1, 31), dt.time(9), 1j, [1], {}, ...]
COLUMNS = [
    *(pd.Series(WORDS, dtype=dtype) for dtype in ["str", "string", "category"]),
    *(pd.Series(FLOATS, dtype=dtype) for dtype in ["f2", "f4", "f8", "g", "Float32", "category"]),
    *(pd.Series(INTEGERS, dtype=dtype) for dtype in ["i8", "u8", "category", "Sparse[int]"]),
    *(pd.Series([*INTEGERS, None], dtype=dtype) for dtype in ["Int64", "int64[pyarrow]"]),
    *(pd.Series([True, False], dtype=dtype) for dtype in [bool, "boolean", "category"]),
    pd.Series(pd.Categorical(["a", "new", None], ["new", "b", "a"], ordered=True)),
    pd.Series(pd.arrays.ArrowExtensionArray(pa.array(WORDS).dictionary_encode())),
    pd.Series(pd.arrays.ArrowExtensionArray(pa.array(INSTANTS, pa.timestamp("ns", "UTC")))),
    pd.Series([[1], None], dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
    pd.Series([dt.date(2024, 1, 31), None], dtype="date32[pyarrow]"),
    pd.Series(pd.cut([1, 5, 9], [0, 2, 6])),
    pd.Series(OBJECTS, dtype=object),
    pd.Series([1j, np.nan]),
    pd.Series(INSTANTS),
    pd.Series(FAR_DAYS),
    pd.Series(FAR_DAYS).dt.tz_localize("UTC"),
    pd.Series(INSTANTS).astype("category"),
    pd.Series(INSTANTS).dt.tz_localize("Asia/Tokyo"),
    pd.Series(INSTANTS).dt.to_period("M"),
    pd.Series(INSTANTS - INSTANTS[1]),
    pd.Series(INSTANTS[1] - INSTANTS),
    pd.Series(FAR_DAYS[0] - FAR_DAYS),
    pd.Series(np.array([2**62, -(2**62)], "m8[s]")),
    *(pl.Series(WORDS, dtype=dtype) for dtype in [pl.String, pl.Categorical]),
    pl.Series(["a", "new", None], dtype=pl.Enum(["new", "b", "a"])),
    *(pl.Series([*FLOATS, None], dtype=dtype) for dtype in [pl.Float32, pl.Float64]),
    *(pl.Series([*INTEGERS, None], dtype=dtype) for dtype in [pl.Int64, pl.Int128]),
    *(pl.Series([cell, None]) for cell in [True, None, b"a", Decimal("7.0"), dt.time(9), [1]]),
    pl.Series([{"a": 1}, None]),
    pl.Series(INSTANTS),
    pl.Series(FAR_DAYS),
    pl.Series(INSTANTS).dt.date(),
    pl.Series(INSTANTS).dt.replace_time_zone("Asia/Tokyo"),
    pl.Series(INSTANTS - INSTANTS[1]),
]


def twice(row):
    return (pd if isinstance(row, pd.DataFrame) else pl).concat([row, row])


def outcome(schema, X, read=None):
    """The first row as the trees see it, or the error. `read` may stand for `read_table(X)`."""
    try:
        table = schema.encode(read(), "the model") if read else schema.read(X, "the model")
    except (TypeError, ValueError, OverflowError, UserWarning) as error:
        return type(error), str(error)
    return [float(table.column(j)[0]).hex() for j in range(table.n_columns)]


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.dtype))
def test_any_cell_gives_the_value_or_the_error_of_a_batch(column):
    if isinstance(column, pd.Series):
        X = column.to_frame("c").assign(x=0.5)
    else:
        X = pl.DataFrame({"c": column}).with_columns(x=0.5)
    for i in range(len(X)):
        row = X[i : i + 1]
        batch = twice(row)
        read = cache(partial(read_table, batch))
        assert read_row(row, ["c", "x"])
        for name, encoding in ENCODINGS.items():
            schema = Schema(2, ["c", "x"], {0: encoding})
            assert outcome(schema, row) == outcome(schema, batch, read), (i, name)


@pytest.mark.parametrize(
    "names", [["a", "b"], ["b", "a"], ["a", "a"], ["a", "c"], ["a", pd.NA], ["a", np.nan], ["a"]]
)
@pytest.mark.parametrize("cells", [[1, 2], ["word", [2]], [10**400, "word"], ["word", "other"]])
def test_the_first_of_several_faults_is_that_of_a_batch(names, cells):
    row = pd.DataFrame([cells[: len(names)]], columns=pd.Index(names, dtype=object), dtype=object)
    for schema in (Schema(2, ["a", "b"], {}), Schema(2, ["a", None], {})):
        assert outcome(schema, row) == outcome(schema, twice(row))


@pytest.mark.parametrize(
    "labels",
    [
        pd.RangeIndex(2),
        pd.Index([0.5, np.nan]),
        pd.Index(["a", None]),
        pd.Index(["a", pd.NA], dtype=object),
        pd.Index([1, None], dtype="Int64"),
        pd.CategoricalIndex(["a", None]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]),
        pd.DatetimeIndex(["2024-01-31", None]),
        pd.date_range("2024-01-31", periods=2, tz="UTC"),
        pd.period_range("2024-01", periods=2, freq="M"),
        pd.interval_range(0, 2),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_columns_may_have_any_labels(labels):
    row = pd.DataFrame([[1.0, 2.0]], columns=labels)
    for schema in (Schema.learn(read_table(row), None), Schema(2, ["x", "y"], {})):
        assert outcome(schema, row) == outcome(schema, twice(row))


def test_values_of_an_arrow_dictionary_that_no_row_has_are_not_levels():
    cells = pd.arrays.ArrowExtensionArray(pa.array(["a", "b", None, "c"]).dictionary_encode())
    assert Schema.learn(read_table(pd.DataFrame({"c": cells})[1:]), None).levels(0) == ["b", "c"]


def test_columns_in_another_order_are_refused(frame):
    with pytest.raises(ValueError, match="must be in the same order"):
        Schema(2, ["a", "b"], {}).read(frame({"b": [1], "a": [2]}), "the model")


def test_pairs_of_categories_have_the_codes_of_a_batch(frame):
    X = frame({"a": ["u", "v", "v", None], "b": ["p", "q", "p", "q"]})
    pair = Pair(0, 1, np.array([2, 1 << 32 | 1, 2 << 32 | 2]))
    schema = replace(Schema.learn(read_table(X), None), pairs=(pair,))
    assert [schema.read(X[i : i + 1], "the model").column(2)[0] for i in range(4)] == [2, 3, 0, 1]
    assert_array_equal(schema.read(X, "the model").column(2), [2, 3, 0, 1])


@pytest.mark.parametrize("family", FAMILIES + WITHOUT_Y)
def test_each_row_is_predicted_as_in_a_batch(family, rng):
    X, y, new = categories_of_every_kind(rng)
    model = quick(family, "" if family in WITHOUT_Y else "Regressor").fit(X, y)
    new = new[:40].copy()
    new.loc[::3, "plan"] = " basic "
    reordered = new.astype({"store": pd.CategoricalDtype(new["store"].dropna().unique()[::-1])})
    for table in (new, reordered, pl.from_pandas(new), pl.from_pandas(reordered)):
        one_by_one = [scores(model, table[i : i + 1])[0] for i in range(len(new))]
        assert_array_equal(one_by_one, scores(model, new))


def test_one_row_has_its_offset(rng):
    X, y = mixed_table(rng)
    model = quick("GradientBoosting", "Regressor", offset_column="x").fit(X, y)
    assert model.predict(X[:1])[0] == model.predict(X)[0]


def test_a_row_that_is_changed_in_place_is_read_anew(rng):
    X, y = mixed_table(rng)
    X = X.astype({"large": "category"})
    model, row = quick("GradientBoosting", "Regressor").fit(X, y), X[:1].copy()
    for i, expected in enumerate(model.predict(X[:10])):
        for j in range(X.shape[1]):
            row.iloc[0, j] = X.iloc[i, j]
        assert model.predict(row)[0] == expected
    row.columns = ["z", *X.columns[1:]]
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(row)


def test_threads_share_a_model_and_leave_its_pickle_as_it_was(rng):
    X, y = mixed_table(rng)
    model = quick("GradientBoosting", "Regressor").fit(X, y)
    saved = pickle.dumps(model)
    with ThreadPoolExecutor(2) as pool:
        found = np.concatenate(list(pool.map(model.predict, [X[i : i + 1] for i in range(50)])))
    assert pickle.dumps(model) == saved
    assert_array_equal(found, pickle.loads(saved).predict(X[:50]))
