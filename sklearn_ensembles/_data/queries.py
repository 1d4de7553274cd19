"""Reads the rows of a ranking: each one's query, and its relevance to that query."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.types import Floats, Ints
from .dataset import Dataset, Reader
from .targets import read_groups, regression_targets

# The gain doubles with each grade, so a larger y must be a count or a price, not a grade.
MAX_RELEVANCE = 31


class QueryReader(Reader):
    def _checked(self, X: Any, y: Any, weight: Any, groups: Any, suffix: str) -> Dataset:
        """A query whose rows are all equally relevant has no order to learn, and is left out."""
        data = super()._checked(X, y, weight, groups, suffix)
        relevance = read_relevance(data.y, f"y{suffix}")
        queries = _required(
            None if data.related is None else data.related.groups, f"groups{suffix}"
        )
        any_of_query = np.empty(queries.max() + 1)
        any_of_query[queries] = relevance
        has_order = np.isin(queries, queries[relevance != any_of_query[queries]], kind="table")
        if not has_order.any():
            raise ValueError(
                f"No query has rows of different relevance, in {len(data):,} sample(s). "
                f"groups{suffix} must give each row's query, and y{suffix} its relevance."
            )
        data = replace(data, side_columns={**data.side_columns, "queries": queries})
        return data if has_order.all() else data.only(np.flatnonzero(has_order))


def read_relevance(y: Any, name: str) -> Floats:
    relevance = regression_targets(y, name)[0]
    if (outside := relevance[(relevance < 0) | (relevance > MAX_RELEVANCE)]).size:
        raise ValueError(
            f"{name} must hold grades of relevance from 0 to {MAX_RELEVANCE}, but it holds "
            f"{outside[0]:g}. Cut it into a few grades, with 0 for the rows that are not relevant."
        )
    return relevance


def read_queries(groups: Any, n_rows: int, name: str) -> Ints:
    return _required(read_groups(groups, n_rows, name), name)


def _required(queries: Ints | None, name: str) -> Ints:
    if queries is None:
        raise ValueError(
            f"Ranking needs {name}, the query id of each row. Searches and cross-validation pass "
            "it to the ranker only after sklearn.set_config(enable_metadata_routing=True)."
        )
    return queries
