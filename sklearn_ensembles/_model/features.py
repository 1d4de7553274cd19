"""What the trees split on, and how it follows from the user's columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .._utils.types import Bools, Floats, Ints
from .arrays import Layout, all_below, are_offsets, load_arrays, require

LAYOUT: Layout = {
    "column": (np.int32, 1),
    "is_categorical": (np.bool_, 1),
    "lookup_start": (np.int64, 1),
    "lookup_value": (np.float64, 1),
}


class Feature(NamedTuple):
    """A column as it is, or its category codes sent through a lookup table."""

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
        self = cls(**load_arrays(state, LAYOUT))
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
