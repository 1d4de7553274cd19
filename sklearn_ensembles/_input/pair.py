"""Two category columns read as one."""

from typing import NamedTuple

import numpy as np

from .._utils.types import Ints
from .table import Table


class Pair(NamedTuple):
    first: int
    second: int
    keys: Ints  # of the combinations seen in fit, ascending; key i has code i + 1

    def codes(self, table: Table) -> Ints:
        keys = keys_of(table, self.first, self.second)
        place = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[place] == keys, place + 1, 0).astype(np.int32)

    def level_codes(self) -> list[tuple[int, int]]:
        """Each combination's codes in the two columns."""
        return [divmod(key, 2**32) for key in self.keys.tolist()]


def keys_of(table: Table, first: int, second: int) -> Ints:
    return table.vectors[first].astype(np.int64) << 32 | table.vectors[second]
