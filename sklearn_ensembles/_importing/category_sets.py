"""Splits of any number of categories, as sets of 256 bins behind a lookup."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._core.types import Array, Bools, Floats, Ints
from .._model.trees import CATEGORY_SET_BYTES
from .nodes import Nodes
from .schema import ImportedSchema

N_BINS = 8 * CATEGORY_SET_BYTES


def sides_of(nodes: Nodes, splits: Ints, schema: ImportedSchema, column: int) -> Iterator[Bools]:
    """For each of these nodes, which of our codes of the column go right."""
    levels = schema.levels(column)
    # The library's code for each category. -1 stands for unknown categories: no split lists it.
    theirs = np.array([*levels, -1] if column in schema.code_columns else range(len(levels)))
    low, high = schema.missing_ranges.get(column, (np.nan, np.nan))
    for node in splits.tolist():
        missing_right = not nodes.missing_left[node]
        if node in nodes.listed:
            right = np.isin(theirs, nodes.listed[node]) == nodes.listed_go_right[node]
        else:  # ordered categories, whose codes LightGBM takes for numbers
            is_missing = (low <= theirs) & (theirs <= high)
            right = np.where(is_missing, missing_right, theirs > nodes.threshold[node])
        yield np.append(missing_right, right)


def in_bins(all_sides: Iterable[Bools], n_codes: int) -> Iterator[tuple[Floats, Array]]:
    """Runs of splits that can share a feature: its lookup, and the category set of each split.

    Codes share a bin if they go the same way in all splits of the run.
    """
    if n_codes <= N_BINS:
        yield np.empty(0), _packed(list(all_sides), np.arange(n_codes))
        return
    run: list[Bools] = []
    bins: Ints = np.zeros(n_codes, np.intp)
    for right in all_sides:
        finer = _divided(bins, right)
        if finer.max() >= N_BINS:
            yield bins.astype(np.float64), _packed(run, bins)
            run, finer = [], _divided(np.zeros_like(bins), right)
        run.append(right)
        bins = finer
    yield bins.astype(np.float64), _packed(run, bins)


def _divided(bins: Ints, right: Bools) -> Ints:
    halves = 2 * bins + right
    return (np.cumsum(np.bincount(halves) > 0) - 1)[halves]


def _packed(run: list[Bools], bins: Ints) -> Array:
    bits = np.zeros((len(run), N_BINS), bool)
    bits[:, bins] = run
    return np.packbits(bits, axis=1, bitorder="little")
