"""X as the one matrix of numbers that the portfolio's own members start from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._core.types import Floats, Ints
from ..._data.cells import Levels, Numbers, Times
from ..._data.dataset import Dataset, Reader
from ..._data.encodings import Encoding, as_levels
from ..._data.reading import RawTable
from ..._data.schema import Schema
from ..._data.table import Table
from ..._data.text import is_free_text
from ..._runtime.records import Record
from .text import TextModel, Vectorised

DAY = 86_400
# In seconds. A part of a date counts once the rows span it twice, or it would stand for the trend.
PERIODS = {
    "time of day": DAY,
    "day of week": 7 * DAY,
    "day of month": 31 * DAY,
    "day of year": 365 * DAY,
}


class TextReader(Reader):
    """A reader that accepts free text without a warning."""

    def _learn_schema(self, data: Dataset) -> Schema:
        columns = enumerate(data.table.columns)
        texts = [j for j, own in columns if isinstance(own, Levels) and is_free_text(own.levels)]
        return Schema.learn(data.table, texts)


@dataclass(frozen=True, eq=False)
class Features(Record, saved_as="auto_features"):
    """X's columns with categories as codes, then parts of dates, then predictions from text."""

    schema: Schema
    date_parts: list[tuple[int, str]]
    text: TextModel | None

    @classmethod
    def fit(cls, data: Dataset, text: Vectorised, seed: int, n_threads: int) -> tuple[Self, Any]:
        """The features, and the matrix of the training rows."""
        schema, table = data.table_schema, data.table
        for j in free_text(data):
            encoding, codes = _repeated_only(schema.encodings[j], table.column(j))
            schema = replace(schema, encodings=schema.encodings | {j: encoding})
            table = replace(table, vectors=table.vectors | {j: codes})
        model, from_text = TextModel.fit(text, data, seed, n_threads) or (None, None)
        features = cls(schema, _useful_date_parts(schema, table), model)
        return features, features._matrix(table, from_text)

    @property
    def category_columns(self) -> list[int]:
        return sorted(self.schema.n_levels)

    def transform(self, raw: RawTable, owner: str) -> Any:
        table = self.schema.encode(raw, owner)
        if self.text is None:
            return self._matrix(table, None)
        texts = {own.column: _as_text(raw, own.column) for own in self.text.vocabularies}
        return self._matrix(table, self.text.predict(texts))

    def _matrix(self, table: Table, from_text: Floats | None) -> Any:
        encodings = self.schema.encodings
        if table.matrix is not None and not encodings:
            return table.matrix.tocsr() if table.is_sparse else table.matrix
        columns = [table.column(j) for j in range(table.n_columns)]
        columns += [_date_part(columns[j] + encodings[j].origin, p) for j, p in self.date_parts]
        columns += [] if from_text is None else list(from_text.T)
        matrix = np.array(columns, np.float64).T
        for j, encoding in encodings.items():
            if encoding.is_categorical or encoding.kind == "nothing":
                matrix[(matrix[:, j] == 0) | (encoding.kind == "nothing"), j] = np.nan
        return matrix


def free_text(data: Dataset) -> dict[int, Levels]:
    return {
        j: Levels(data.table.column(j), [None, *encoding.levels], is_declared=True)
        for j, encoding in data.table_schema.encodings.items()
        if encoding.is_categorical and is_free_text(encoding.levels)
    }


def _repeated_only(encoding: Encoding, codes: Ints) -> tuple[Encoding, Ints]:
    """A text that occurs once is of no use as a category, and must not end up in a saved model."""
    kept = np.flatnonzero(np.bincount(codes)[1:] > 1)
    if not len(kept):
        return Encoding("nothing"), np.zeros_like(codes)
    shorter = replace(encoding, levels=[encoding.levels[i] for i in kept])
    new_code = np.full(encoding.n_codes, shorter.unknown_code)
    new_code[[0, *(kept + 1)]] = range(len(kept) + 1)
    return shorter, new_code[codes]


def _as_text(raw: RawTable, j: int) -> Levels:
    if isinstance(column := raw.column(j), Times):
        if not column.is_empty():
            raise ValueError(
                f"Column {raw.label(j)} held text in fit, but now holds {column.kind}. Convert it "
                "to the type that it had in fit."
            )
        column = Numbers(column.seconds)
    return as_levels(column)


def _useful_date_parts(schema: Schema, table: Table) -> list[tuple[int, str]]:
    parts = []
    for j in sorted(table.time_columns):
        seconds = table.column(j) + schema.encodings[j].origin
        seconds = seconds[~np.isnan(seconds)]
        for part, period in PERIODS.items():
            if np.ptp(seconds) >= 2 * period and np.ptp(_date_part(seconds, part)) > 0:
                parts.append((j, part))
    return parts


def _date_part(seconds: Floats, part: str) -> Floats:
    """From seconds since 1970, which began on a Thursday."""
    if part == "time of day":
        return seconds % DAY
    days = np.floor(seconds / DAY)
    if part == "day of week":
        return (days + 3) % 7
    dates = days.astype("M8[D]")
    start = dates.astype("M8[M]" if part == "day of month" else "M8[Y]")
    return (dates - start) / np.timedelta64(1, "D")
