"""What the trees split on, and how it follows from the user's columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.binning.binned import Bins
from .._core.types import Bools, Floats, Ints
from .._runtime.records import ArrayTypes, all_below, are_offsets, load_arrays, require
from .schema import Schema
from .table import Table

FEATURE_ARRAYS: ArrayTypes = {
    "column": (np.int32, 1),
    "is_categorical": (np.bool_, 1),
    "lookup_start": (np.int64, 1),
    "lookup_value": (np.float64, 1),
}


class Feature(NamedTuple):
    """A column as it is, or its category codes sent through a lookup table.

    The values of a categorical feature are bins, of which a split sends any set to the right.
    """

    column: int
    is_categorical: bool = False
    lookup: bytes = b""  # float64 values by code, as bytes so that features can be compared


@dataclass(frozen=True, eq=False)
class Features:
    column: Ints
    is_categorical: Bools
    lookup_start: Ints
    lookup_value: Floats

    @classmethod
    def of(cls, features: Sequence[Feature]) -> Self:
        columns, is_categorical, lookups = zip(*features, strict=True)
        return cls(
            np.array(columns, np.int32),
            np.array(is_categorical, np.bool_),
            np.cumsum([0] + [len(lookup) // 8 for lookup in lookups], dtype=np.int64),
            np.frombuffer(b"".join(lookups), np.float64),
        )

    @classmethod
    def load(cls, state: Mapping[str, Any], n_columns: int) -> Self:
        self = cls(**load_arrays(state, FEATURE_ARRAYS))
        require(len(self.is_categorical) == len(self), "the feature arrays differ in length")
        require(all_below(self.column, n_columns), "a feature names a column that does not exist")
        require(
            are_offsets(self.lookup_start, len(self), len(self.lookup_value)),
            "the lookup tables overlap",
        )
        require(not np.isnan(self.lookup_value).any(), "a lookup table holds NaN")
        return self

    def __len__(self) -> int:
        return len(self.column)

    def __iter__(self) -> Iterator[Feature]:
        for i, column in enumerate(self.column.tolist()):
            yield Feature(column, bool(self.is_categorical[i]), self.lookup(i).tobytes())

    def lookup(self, feature: int) -> Floats:
        return self.lookup_value[self.lookup_start[feature] : self.lookup_start[feature + 1]]

    @property
    def large_native_columns(self) -> Ints:
        return np.unique(self.column[self.is_categorical & (np.diff(self.lookup_start) > 0)])

    def by_code(self, feature: int, n_codes: int) -> Floats:
        """The values of a feature of a categorical column."""
        return lookup if len(lookup := self.lookup(feature)) else np.arange(float(n_codes))

    def recoded(self, old: Schema, new: Schema) -> Self:
        """The features for a schema with more categories, which they treat as unknown."""
        features, old_codes, new_codes = list(self), old.n_codes, new.n_codes
        for i, (column, *_) in enumerate(features):
            if new_codes.get(column) != old_codes.get(column):
                code = np.arange(new_codes[column])
                code[len(old.levels(column)) + 1 :] = old.unknown_code(column)
                lookup = self.by_code(i, old_codes[column])[code]
                features[i] = features[i]._replace(lookup=lookup.tobytes())
        return self.of(features)


class Layout:
    """The encoded columns come first, followed by the values of the features that have a lookup."""

    def __init__(self, features: Features, n_columns: int) -> None:
        self.features = features
        self._derived = np.flatnonzero(np.diff(features.lookup_start)).tolist()
        self.width = n_columns + len(self._derived)
        self.source = features.column.copy()  # of each feature
        self.source[self._derived] = np.arange(n_columns, self.width)

    def of_new_rows(self, table: Table) -> Table:
        features = self.features
        derived = [features.lookup(f)[table.vectors[features.column[f]]] for f in self._derived]
        return table.followed_by(derived)

    def as_trained(self, features: Features) -> Features:
        """A model's features for such a table: the out-of-fold values, if those are its own."""
        source = dict(zip(self.features, self.source.tolist(), strict=True))
        return Features.of(
            [Feature(source[f], f.is_categorical) if f in source else f for f in features]
        )

    def bins(self, thresholds: list[Floats]) -> Bins:
        return Bins(self.source, self.features.is_categorical, thresholds)
