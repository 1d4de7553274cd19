"""What fit learns about the columns of X, so that later tables are read the same way."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._utils.parameters import is_integer
from .._utils.types import Bools, Floats
from .encodings import NUMBERS, Encoding, learn_encoding
from .pair import Pair
from .reading import RawTable
from .table import Table


@dataclass(frozen=True)
class Schema:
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

    def save(self) -> dict[str, Any]:
        return asdict(self) | {"pairs": [tuple(pair) for pair in self.pairs]}

    @classmethod
    def load(cls, state: Mapping[str, Any]) -> Self:
        encodings = {j: Encoding(**fields) for j, fields in state["encodings"].items()}
        pairs = tuple(Pair(*fields) for fields in state["pairs"])
        return cls(state["n_columns"], state["names"], encodings, pairs)

    @property
    def n_levels(self) -> dict[int, int]:
        """Of each category column."""
        own = {j: len(e.levels) for j, e in self.encodings.items() if e.is_categorical}
        return own | {j: len(pair.keys) for j, pair in enumerate(self.pairs, self.n_columns)}

    @property
    def width(self) -> int:
        """Of an encoded table."""
        return self.n_columns + len(self.pairs)

    def levels(self, column: int) -> list[Any]:
        """Of a category column, from code 1 on. Those of a pair are tuples."""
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

    def encode(self, table: RawTable, estimator_name: str) -> Table:
        self._check_columns(table, estimator_name)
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
        """Those of categories, and those of dates."""
        dates = (j for j, encoding in self.encodings.items() if encoding.kind.startswith("dates"))
        return frozenset(self.n_levels), frozenset(dates)

    def label(self, j: int) -> str:
        return repr(j if self.names is None else self.names[j])

    def position(self, column: Any, parameter: str) -> int:
        """Of a column that a parameter gives by position or by name."""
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

    def _check_columns(self, table: RawTable, estimator_name: str) -> None:
        if table.names != self.names:
            had, has = are_feature_names(self.names), are_feature_names(table.names)
            expected, found = self.names or [], table.names or []
            is_reordered = set(expected) == set(found)
            if is_reordered or not (_are_positions(expected) or _are_positions(found)):
                raise ValueError(_describe_mismatch(expected, found))
            if had != has:
                # The wording is scikit-learn's, which users' warning filters match.
                now = "has feature names" if has else "does not have valid feature names"
                then = "without" if has else "with"
                message = f"X {now}, but {estimator_name} was fitted {then} feature names"
                warnings.warn(message, UserWarning, stacklevel=2)
        if table.n_columns != self.n_columns:
            raise ValueError(
                f"X has {table.n_columns} features, but {estimator_name} is expecting "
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
        "Select the columns of fit, in their order."
    )
