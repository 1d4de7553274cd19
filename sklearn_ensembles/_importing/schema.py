"""Reads a table as the library that trained the model does."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NoReturn, Self, get_args

import numpy as np
from scipy import sparse

from .._core.binning.columns import Columns
from .._core.binning.masked import MaskedColumns
from .._core.types import Array, Floats, Ints
from .._data.cells import Levels, Numbers, RawColumn
from .._data.encodings import NUMBERS, kind_of
from .._data.reading import RawTable, read_table
from .._data.schema import Schema
from .._data.table import Table
from .._runtime.records import require

Library = Literal["LightGBM", "XGBoost", "scikit-learn"]


@dataclass(frozen=True, kw_only=True)
class MaskedTable(Table):
    """The kernels mask the cells as they read them, so X is neither copied nor made dense."""

    ranges: Floats
    absent_is_missing: bool

    def _view_of(self, matrix: Any) -> Columns:
        return MaskedColumns(
            self.n_rows, self.n_columns, matrix, self.vectors, self.ranges, self.absent_is_missing
        )


@dataclass(frozen=True)
class ImportedSchema(Schema, saved_as="imported_schema"):
    """LightGBM and XGBoost split categories by code: a whole number from 0.

    A column's codes are either the positions of its pandas categories, or the numbers in it.
    """

    library: Library = "scikit-learn"
    code_columns: list[int] = field(default_factory=list)  # those whose numbers are the codes
    # By column: the lowest and highest number that counts as missing.
    missing_ranges: dict[int, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> Self:
        own = {name: saved[name] for name in ("library", "code_columns", "missing_ranges")}
        schema = replace(super().load(saved), **own)
        require(
            schema.library in get_args(Library)
            and set(schema.code_columns) <= schema.n_levels.keys()
            and all(
                j in range(schema.n_columns) and low <= high
                for j, (low, high) in schema.missing_ranges.items()
            ),
            "the rules for reading its columns do not add up",
        )
        return schema

    def extended(self, table: RawTable, owner: str) -> NoReturn:
        """Every warm start begins here."""
        raise ValueError(
            f"warm_start cannot add to a model that was imported from {self.library}. Continue "
            "the training there and import it again, or set warm_start=False to fit a new model."
        )

    def check_columns(
        self, n_columns: int, names: list[Any] | None, owner: str, warns: bool = True
    ) -> None:
        if names != self.names and self._as_stored(names) == self._as_stored(self.names):
            names = self.names
        super().check_columns(n_columns, names, owner, warns)

    def _as_stored(self, names: list[Any] | None) -> list[Any] | None:
        """LightGBM and XGBoost keep names as text, and LightGBM without spaces."""
        if names is None or self.library == "scikit-learn":
            return names
        if self.library == "LightGBM":
            return [str(name).replace(" ", "_") for name in names]
        # XGBoost joins the levels of a MultiIndex.
        return [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in names]

    def read(self, X: Any, owner: str) -> Table:
        if self.library == "scikit-learn":
            return super().read(X, owner)
        # Without the shortcut for one row, which does not see the dtypes that the rules depend on.
        return self.encode(read_table(X), owner)

    def encode(self, table: RawTable, owner: str) -> Table:
        if self.library == "scikit-learn":
            return super().encode(table, owner)
        self.check_columns(table.n_columns, table.names, owner)
        matrix = table.matrix
        if isinstance(matrix, np.ndarray) and matrix.dtype.kind in "iu" and matrix.itemsize > 2:
            table = replace(table, matrix=(matrix := matrix.astype(np.float32)))  # as both do
        columns = range(self.n_columns) if matrix is None else self.encodings
        return MaskedTable(
            table.n_rows,
            table.n_columns,
            matrix,
            {j: self._encode_column(table, j) for j in columns},
            *self._special_columns,
            ranges=self.masked_ranges,
            absent_is_missing=self.library == "XGBoost",
        )

    @cached_property
    def masked_ranges(self) -> Floats:
        """For `MaskedColumns`. Categorical columns have been masked before they were encoded."""
        ranges = np.full((self.n_columns, 2), np.nan)
        for j in self.missing_ranges.keys() - self.encodings.keys():
            ranges[j] = self.missing_ranges[j]
        return ranges

    def _encode_column(self, table: RawTable, j: int) -> Array:
        column, name, encoding = self._raw_column(table, j), self.label(j), self.encodings.get(j)
        has_category_dtype = isinstance(column, Levels) and column.is_declared
        if encoding is None or j in self.code_columns:
            if has_category_dtype:
                raise ValueError(
                    f"Column {name} has a category dtype, but the {self.library} model stored no "
                    "categories for it. Pass the column's integer codes, or import the model with "
                    "a frame that has the training set's dtypes: import_model(model, X)."
                )
            values = NUMBERS.apply(column, name)
            return values if encoding is None else self._encode_codes(values, j)
        if has_category_dtype or kind_of(column) != "numbers" or not encoding.levels:
            return encoding.apply(column, name)
        return self._encode_positions(NUMBERS.apply(column, name), j, table.matrix is None)

    def _raw_column(self, table: RawTable, j: int) -> RawColumn:
        if not (self.library == "XGBoost" and sparse.issparse(table.matrix)):
            return table.column(j)
        stored, values = table.matrix[:, [j]], np.full(table.n_rows, np.nan)
        stored.sum_duplicates()
        values[stored.indices] = stored.data
        return Numbers(values)

    def _masked(self, values: Array, j: int) -> Floats:
        low, high = self.missing_ranges.get(j, (np.nan, np.nan))
        values = values.astype(np.float64)
        return np.where((low <= values) & (values <= high), np.nan, values)

    def _encode_codes(self, values: Array, j: int) -> Ints:
        """Both libraries drop a fraction. To XGBoost alone, -0.5 is then not category 0."""
        values, encoding = self._masked(values, j), self.encodings[j]
        if self.library == "XGBoost":
            with np.errstate(over="ignore"):
                whole = np.floor(values.astype(np.float32))
        else:
            whole = np.trunc(values)
        levels = np.array(encoding.levels)
        place = levels.searchsorted(whole).clip(max=len(levels) - 1)
        codes = np.where(levels[place] == whole, place + 1, encoding.unknown_code)
        return np.where(np.isnan(values), 0, codes).astype(np.int32)

    def _encode_positions(self, values: Array, j: int, is_frame: bool) -> Ints:
        """Plain numbers, in a column that had pandas categories in fit."""
        values, levels = self._masked(values, j), self.encodings[j].levels
        present = values[~np.isnan(values)]
        # In a frame they may as well be the categories themselves.
        if is_frame and len(present) and levels != list(range(len(levels))):
            raise ValueError(
                f"Column {self.label(j)} had a category dtype in fit, but now holds plain numbers. "
                "Convert it with astype('category'). If it was another column that had the "
                "category dtype, import the model with the training frame: import_model(model, X)."
            )
        strays = present[(present < 0) | (present >= len(levels)) | (present != np.floor(present))]
        if len(strays):
            raise ValueError(
                f"Column {self.label(j)} holds {strays[0]:g}, but {self.library} reads plain "
                f"numbers in it as the codes of its categories, from 0 to {len(levels) - 1}. Pass "
                "codes and NaN only, or a frame with the category dtype."
            )
        return np.nan_to_num(values + 1).astype(np.int32)
