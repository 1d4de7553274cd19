"""Chooses pairs of large category columns, each of which becomes one more category column."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from .categories import MAX_STATISTICS
from .dataset import Dataset
from .pair import Pair, keys_of
from .schema import Schema
from .table import MAX_NATIVE_LEVELS

MAX_PAIRED_COLUMNS = 8
# Bounds the size of the model: combinations over all pairs, times statistics for each.
MOST_LOOKUP_ENTRIES = 1_000_000


def with_pairs(
    schema: Schema, data: Dataset, settings: Mapping[str, Any]
) -> tuple[Schema, Dataset]:
    """Both with pair columns added, if the settings ask for them and allow them."""
    if not settings["category_pairs"] or settings["interaction_cst"] is not None:
        return schema, data
    n_levels = schema.n_levels
    large = sorted((n, j) for j, n in n_levels.items() if n > MAX_NATIVE_LEVELS)
    columns = sorted(j for _, j in large[:MAX_PAIRED_COLUMNS])
    pairs = [Pair(a, b, np.unique(keys_of(data.table, a, b))) for a, b in combinations(columns, 2)]
    # Where one column determines the other, the pair says nothing new.
    pairs = [p for p in pairs if len(p.keys) > 1 + max(n_levels[p.first], n_levels[p.second])]
    pairs.sort(key=lambda pair: len(pair.keys))
    n_statistics = 1 + len(data.as_quantities(MAX_STATISTICS)[:MAX_STATISTICS])
    entries = np.cumsum([len(pair.keys) * n_statistics for pair in pairs])
    schema = replace(schema, pairs=tuple(pairs[: entries.searchsorted(MOST_LOOKUP_ENTRIES)]))
    # Relations first, as a pair would pass for an identifier.
    return schema, replace(data.with_related_rows(), table=schema.with_pair_columns(data.table))
