"""What fit learns about the columns of X, so that later tables are read the same way."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.types import Bools, Floats, Ints
from .._runtime.parameters import is_integer
from .._runtime.records import Record, require, requiring
from .encodings import NUMBERS, Encoding, learn_encoding
from .reading import RawRow, RawTable, read_row, read_table
from .rows import column_names, count_columns
from .table import Table


class Pair(NamedTuple):
    first: int
    second: int
    keys: Ints  # of the combinations seen in fit, ascending; key i has code i + 1, others 0

    def codes(self, table: Table) -> Ints:
        keys = keys_of(table, self.first, self.second)
        place = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[place] == keys, place + 1, 0).astype(np.int32)

    def level_codes(self) -> list[tuple[int, int]]:
        """Each combination's codes in the two columns."""
        return [divmod(key, 2**32) for key in self.keys.tolist()]


def keys_of(table: Table, first: int, second: int) -> Ints:
    return table.column(first).astype(np.int64) << 32 | table.column(second).astype(np.int32)


@dataclass(frozen=True)
class Schema(Record, saved_as="schema"):
    n_columns: int
    names: list[Any] | None
    encodings: dict[int, Encoding]  # of the columns that are not plain numbers
    pairs: tuple[Pair, ...] = ()  # they follow the user's columns in an encoded table

    @classmethod
    def learn(
        cls, table: RawTable, categorical_features: Any, n_filled: Mapping[int, int] | None = None
    ) -> Self:
        """`n_filled` is by column; see `learn_encoding`."""
        schema = cls(table.n_columns, table.names, {})
        declared, n_filled = schema.declared_columns(categorical_features), n_filled or {}
        for j in range(table.n_columns) if table.matrix is None else sorted(declared):
            column, name = table.column(j), table.label(j)
            encoding = learn_encoding(column, name, j in declared, n_filled.get(j))
            if encoding is not NUMBERS:
                schema.encodings[j] = encoding
        return schema

    def extended(self, table: RawTable, owner: str) -> Self:
        """With the new categories of this table added."""
        self.check_columns(table.n_columns, table.names, owner, warns=False)
        own = {j: e.extended(table.column(j), self.label(j)) for j, e in self.encodings.items()}
        return self if own == self.encodings else replace(self, encodings=own)

    @classmethod
    def of_any(cls, X: Any) -> Self | None:
        """For an X whose cells are left to other estimators. None unless it is a table."""
        n_columns = count_columns(X)
        return None if n_columns is None else cls(n_columns, column_names(X), {})

    def save(self) -> dict[str, Any]:
        return asdict(self) | {"pairs": [tuple(pair) for pair in self.pairs]}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> Self:
        problem = "the description of its columns is inconsistent"
        with requiring(problem):
            encodings = {j: Encoding(**own) for j, own in saved["encodings"].items()}
            pairs = tuple(Pair(*own) for own in saved["pairs"])
            schema = cls(saved["n_columns"], saved["names"], encodings, pairs)
            require(schema._is_sound(), problem)
        return schema

    def _is_sound(self) -> bool:
        columns = range(self.n_columns)
        categories = [j for j in self.n_levels if j in columns]
        return (
            (self.names is None or len(self.names) == len(columns))
            and all(is_integer(j) and j in columns for j in self.encodings)
            and all(np.isfinite(encoding.origin) for encoding in self.encodings.values())
            and all(
                first in categories
                and second in categories
                and keys.dtype.kind == "i"
                and len(keys)
                for first, second, keys in self.pairs
            )
        )

    @property
    def n_levels(self) -> dict[int, int]:
        """The number of categories of each categorical column."""
        own = {j: len(e.levels) for j, e in self.encodings.items() if e.is_categorical}
        return own | {j: len(pair.keys) for j, pair in enumerate(self.pairs, self.n_columns)}

    @property
    def n_codes(self) -> dict[int, int]:
        """The number of codes of each categorical column."""
        own = {j: e.n_codes for j, e in self.encodings.items() if e.is_categorical}
        return {j: n_levels + 1 for j, n_levels in self.n_levels.items()} | own

    def unknown_code(self, column: int) -> int:
        return self.encodings[column].unknown_code if column < self.n_columns else 0

    @property
    def width(self) -> int:
        """The number of columns of an encoded table, including the pairs."""
        return self.n_columns + len(self.pairs)

    def levels(self, column: int) -> list[Any]:
        """The categories of a column, from code 1 on. The categories of a pair are tuples."""
        if column < self.n_columns:
            return self.encodings[column].levels
        pair = self.pairs[column - self.n_columns]
        first, second = ([None, *self.levels(j)] for j in (pair.first, pair.second))
        return [(first[a], second[b]) for a, b in pair.level_codes()]

    def by_users_column(self, amounts: Floats) -> Floats:
        """From one amount per encoded column. A pair's is shared by its two columns."""
        shared = amounts[: self.n_columns].copy()
        for pair, amount in zip(self.pairs, amounts[self.n_columns :], strict=True):
            shared[[pair.first, pair.second]] += amount / 2
        return shared

    def with_pair_columns(self, table: Table) -> Table:
        return (
            table.followed_by([pair.codes(table) for pair in self.pairs]) if self.pairs else table
        )

    @cached_property
    def is_categorical(self) -> Bools:
        return np.isin(np.arange(self.width), list(self.n_levels))

    def read(self, X: Any, owner: str) -> Table:
        if self.names and (row := read_row(X, self.names)):
            return self._encode_row(row)
        return self.encode(read_table(X), owner)

    def _encode_row(self, row: RawRow) -> Table:
        """Unusual cells are read as columns, so they get the answers and errors of a batch."""
        values = list(map(Encoding.apply_to_cell, self._all_encodings, row.cells))
        unusual = {j: row.column(j, self.label(j)) for j, v in enumerate(values) if v is None}
        for j, column in unusual.items():
            values[j] = self._all_encodings[j].apply(column, self.label(j))[0]
        matrix = np.fromiter(values, np.float64, len(values))[None]
        return self.with_pair_columns(Table(1, self.n_columns, matrix, {}, *self._special_columns))

    @cached_property
    def _all_encodings(self) -> list[Encoding]:
        return [self.encodings.get(j, NUMBERS) for j in range(self.n_columns)]

    def encode(self, table: RawTable, owner: str) -> Table:
        self.check_columns(table.n_columns, table.names, owner)
        vectors = {
            j: self.encodings.get(j, NUMBERS).apply(table.column(j), self.label(j))
            for j in (range(self.n_columns) if table.matrix is None else self.encodings)
        }
        encoded = Table(
            table.n_rows, table.n_columns, table.matrix, vectors, *self._special_columns
        )
        return self.with_pair_columns(encoded)

    @cached_property
    def _special_columns(self) -> tuple[frozenset[int], frozenset[int]]:
        """The positions of the categorical columns, and of the date columns."""
        dates = (j for j, encoding in self.encodings.items() if encoding.kind.startswith("dates"))
        return frozenset(self.n_levels), frozenset(dates)

    @property
    def feature_names(self) -> list[str]:
        """As text, or x0, x1 and so on."""
        return list(map(str, self.names or (f"x{j}" for j in range(self.n_columns))))

    def input_names(self, input_features: Any) -> list[str]:
        """For `get_feature_names_out`: those given, once checked, or else `feature_names`."""
        if input_features is None:
            return self.feature_names
        names = list(input_features)
        if self.names not in (None, names):
            raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
        if len(names) != self.n_columns:
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({self.n_columns}), got {len(names)}."
            )
        return names

    def label(self, j: int) -> str:
        return repr(j if self.names is None else self.names[j])

    def position(self, column: Any, parameter: str) -> int:
        """The position of a column that a parameter gives by position or by name."""
        if is_integer(column):
            if not 0 <= column < self.n_columns:
                raise ValueError(
                    f"{parameter} names column {column}, but the positions in X run from 0 to "
                    f"{self.n_columns - 1}."
                )
            return int(column)
        if self.names is None or column not in self.names:
            cure = "Pass X as a frame, or use positions" if self.names is None else "Check the name"
            raise ValueError(f"{parameter} names column {column!r}, which X does not have. {cure}.")
        return self.names.index(column)

    def declared_columns(self, categorical_features: Any) -> set[int]:
        if categorical_features is None or isinstance(categorical_features, str):
            return set()
        entries = list(categorical_features)
        if not entries or not all(isinstance(entry, bool | np.bool_) for entry in entries):
            return {self.position(entry, "categorical_features") for entry in entries}
        if len(entries) != self.n_columns:
            raise ValueError(
                f"categorical_features, as a mask, needs one entry for each of the "
                f"{self.n_columns} columns of X, but has {len(entries)}."
            )
        return set(np.flatnonzero(entries).tolist())

    def check_any(self, X: Any, owner: str) -> None:
        """For an X whose cells are left to other estimators, which also warn of absent names."""
        if (n_columns := count_columns(X)) is not None:
            names = self.names and (column_names(X) or self.names)
            self.check_columns(n_columns, names, owner)
        elif hasattr(X, "shape"):
            raise ValueError(
                f"X was a table in fit, but now has shape {X.shape}. Reshape your data: a single "
                "row with X.reshape(1, -1)."
            )

    def check_columns(
        self, n_columns: int, names: list[Any] | None, owner: str, warns: bool = True
    ) -> None:
        if names != self.names:
            had, has = are_feature_names(self.names), are_feature_names(names)
            expected, found = self.names or [], names or []
            is_reordered = set(expected) == set(found)
            if is_reordered or not (_are_positions(expected) or _are_positions(found)):
                raise ValueError(_describe_mismatch(expected, found))
            if had != has and warns:
                # The wording is scikit-learn's, which users' warning filters match.
                now = "has feature names" if has else "does not have valid feature names"
                then = "without" if has else "with"
                message = f"X {now}, but {owner} was fitted {then} feature names"
                warnings.warn(message, UserWarning, stacklevel=2)
        if n_columns != self.n_columns:
            raise ValueError(
                f"X has {n_columns} features, but {owner} is expecting "
                f"{self.n_columns} features as input."
            )


def are_feature_names(names: list[Any] | None) -> bool:
    """scikit-learn knows columns by name only if all names are text."""
    return names is not None and all(isinstance(name, str) for name in names)


def _are_positions(names: list[Any]) -> bool:
    """True of an array, and of a frame that was made from one."""
    return names == list(range(len(names)))


def _describe_mismatch(expected: list[Any], found: list[Any]) -> str:
    """In the layout that scikit-learn's checks look for."""

    def section(title: str, names: list[Any]) -> str:
        lines = [f"- {name}\n" for name in sorted(names, key=str)[:10]]
        return f"{title}\n{''.join(lines)}" + "- ...\n" * (len(names) > 10) if names else ""

    unseen, missing = set(found) - set(expected), set(expected) - set(found)
    details = section("Feature names unseen at fit time:", list(unseen))
    details += section("Feature names seen at fit time, yet now missing:", list(missing))
    if not details:
        moved = [name for name, other in zip(found, expected, strict=True) if name != other]
        details = section("Feature names must be in the same order as they were in fit.", moved)
    return (
        f"The feature names should match those that were passed during fit.\n{details}"
        "Pass the same columns as in fit, in the same order."
    )
