"""Turns parameters that speak of the user's columns and row counts into plain numbers."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._core.types import Ints
from .._runtime.parameters import (
    COLLECTION,
    DICT,
    RANDOM_STATE,
    Constraints,
    fraction,
    integer,
    is_integer,
    number,
)
from .schema import Schema

INPUT_CONSTRAINTS: Constraints = {
    "max_bins": [integer(2, 65_535)],
    "categorical_features": ["from_dtype", None, COLLECTION],
    "random_state": RANDOM_STATE,
}
TREE_CONSTRAINTS: Constraints = {
    "max_leaf_nodes": [None, integer(2)],
    "max_depth": [None, integer(1)],
    "min_samples_split": [integer(2), fraction("(0, 1]")],
    "min_samples_leaf": [integer(1), fraction("(0, 1)")],
    "min_weight_fraction_leaf": [number("[0, 0.5]")],
    "min_impurity_decrease": [number("[0, inf)")],
    "ccp_alpha": [number("[0, inf)")],
    "max_features": [None, "sqrt", "log2", integer(1), fraction("(0, 1]")],
    "monotonic_cst": [None, COLLECTION, DICT],
}


def resolve_rows(value: float, n_rows: int) -> int:
    """An integer is a number of rows, and a float a fraction of all rows."""
    return min(int(value) if is_integer(value) else math.ceil(value * n_rows), n_rows + 1)


def most_leaves(n_rows: int, min_rows: int, max_depth: int | None, max_leaves: int | None) -> int:
    """The maximum number of leaves that a tree can have within these limits."""
    by_depth = 2 ** min(int(max_depth or 32), 32)
    return max(1, min(max_leaves or n_rows, by_depth, n_rows // min_rows))


def resolve_columns(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if is_integer(max_features):
        return min(int(max_features), n_columns)
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_columns)))
    return max(1, int(max_features * n_columns))


def monotonic_directions(monotonic_cst: Any, schema: Schema, n_classes: list[int] | None) -> Ints:
    """-1, 0 or 1 for each column."""
    directions = np.zeros(schema.n_columns, np.int8)
    if monotonic_cst is None:
        return directions
    if not isinstance(monotonic_cst, Mapping):
        if len(monotonic_cst) != schema.n_columns:
            raise ValueError(
                f"monotonic_cst has {len(monotonic_cst)} entries, but X has {schema.n_columns} "
                "columns. Give one entry per column, or a dict of only the constrained columns."
            )
        monotonic_cst = dict(enumerate(monotonic_cst))
    category_columns = schema.n_levels
    for column, direction in monotonic_cst.items():
        j = schema.position(column, "monotonic_cst")
        if direction not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must be -1, 0 or 1, but is {direction!r} for column "
                f"{schema.label(j)}."
            )
        if direction and j in category_columns:
            raise ValueError(
                f"monotonic_cst constrains column {schema.label(j)}, whose categories have no "
                "order. Set its constraint to 0, or convert the column to numbers or to an "
                "ordered categorical."
            )
        directions[j] = direction
    if directions.any() and n_classes is not None and max(n_classes) > 2:
        raise ValueError("monotonic_cst is not supported for more than two classes. Remove it.")
    return directions


def interaction_limits(interaction_cst: Any, schema: Schema) -> tuple[list[list[int]], int]:
    """The groups of columns that may share a branch, and the most columns on one branch."""
    if interaction_cst is None:
        return [], schema.width
    if isinstance(interaction_cst, str):
        return [], {"no_interactions": 1, "pairwise": 2}[interaction_cst]
    groups = []
    for group in interaction_cst:
        if isinstance(group, str) or not isinstance(group, Iterable):
            raise ValueError(
                f"interaction_cst must list groups of columns, such as [[0, 1], [2]], but holds "
                f"{group!r}."
            )
        groups.append(sorted({schema.position(column, "interaction_cst") for column in group}))
    unlisted = set(range(schema.n_columns)).difference(*groups)
    return [*groups, sorted(unlisted)], schema.n_columns
