"""Runs the TreeSHAP kernel over a sum of trees, and gives its results to the user's columns."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from .._core.prediction.shap import Explainer
from .._core.types import Floats
from .._data.reading import RawTable
from .._data.table import Table
from .._model.model import Model
from .._model.sum_of_trees import SumOfTrees, Term

# Interactions are found for a few rows at a time, so that only the result takes much memory.
CELLS_PER_CHUNK = 2**21


class SumExplainer:
    """In binary classification, it explains the second class only."""

    def __init__(self, model: Model, total: SumOfTrees) -> None:
        scale, offset = model.link.decision_scale(len(total.baseline))
        if len(model.classes_by_output) == 1 and len(total.baseline) == 2:
            total = _of_second_class(total)
        self._terms = [_TermExplainer(term) for term in total.terms]
        expected = total.baseline.copy()
        for term in total.terms:
            np.add.at(expected, term.outputs, _expected_of_term(term))
        self._scale = scale / total.divisor
        self.base_values = expected * self._scale + offset

    def values(self, X: RawTable, n_threads: int) -> Floats:
        """With shape (n_rows, n_columns, n_outputs)."""
        values = np.zeros((X.n_columns, len(self.base_values), X.n_rows))
        for term in self._terms:
            term.add_values(X, values, n_threads)
        values *= self._scale
        return np.ascontiguousarray(values.transpose(2, 0, 1))

    def interactions(self, X: RawTable, n_threads: int) -> Floats:
        """With shape (n_rows, n_columns, n_columns, n_outputs)."""
        values = np.zeros((X.n_rows, X.n_columns, X.n_columns, len(self.base_values)))
        for term in self._terms:
            term.add_interactions(X, values, n_threads)
        values *= self._scale
        return values


class _TermExplainer:
    """Explains one term. The features derived from a column are one Shapley player.

    A category pair is a player too, and each of its two columns gets half of its value.
    """

    def __init__(self, term: Term) -> None:
        self._term = term
        self._columns, player = np.unique_inverse(term.columns)
        of_pairs = len(self._columns) + np.arange(len(term.schema.pairs))
        self._player = np.append(player, of_pairs).astype(np.int32)
        self._n_players = len(self._columns) + len(of_pairs)
        self._kernel = Explainer(term.trees, term.features, self._player[term.features.column])

    def add_values(self, X: RawTable, values: Floats, n_threads: int) -> None:
        """To `values`, of shape (n_columns, n_outputs, n_rows)."""
        term, table = self._term, self._term.read(X)
        own = np.zeros((self._n_players, len(term.outputs), X.n_rows))
        self._kernel.add_values(table.view(), own, n_threads)
        if term.offset:
            own[self._player[term.offset.column]] += self._offset_values(table)
        by_column = self._by_column(own)
        for output, place in enumerate(term.outputs):
            values[self._columns, place] += by_column[:, output]

    def add_interactions(self, X: RawTable, values: Floats, n_threads: int) -> None:
        """To `values`, of shape (n_rows, n_columns, n_columns, n_outputs)."""
        term, table = self._term, self._term.read(X)
        view, shape = table.view(), (self._n_players, self._n_players, len(term.outputs))
        step = max(n_threads, CELLS_PER_CHUNK // prod(shape))
        for start in range(0, X.n_rows, step):
            chunk = values[start : start + step]
            own = np.zeros((*shape, len(chunk)))
            self._kernel.add_interactions(view, start, own, n_threads)
            cells = self._by_column(self._by_column(_with_main_effects(own)).swapaxes(0, 1))
            # Last of all, so that both halves of an interaction have the same bits.
            self._add_cells(chunk, (cells + cells.swapaxes(0, 1)) / 2)
        if term.offset:
            column = term.columns[term.offset.column]
            for place in term.outputs:
                values[:, column, column, place] += self._offset_values(table)

    def _add_cells(self, values: Floats, own: Floats) -> None:
        columns: Any = np.ix_(self._columns, self._columns)
        if len(self._columns) == values.shape[1]:
            columns = (slice(None), slice(None))  # several times faster
        for output, place in enumerate(self._term.outputs):
            values[:, *columns, place] += own[:, :, output].transpose(2, 0, 1)

    def _offset_values(self, table: Table) -> Floats:
        term = self._term
        assert term.offset is not None
        return term.offset_factor * (term.offset.read(table, term.schema) - term.offset.mean)

    def _by_column(self, by_player: Floats) -> Floats:
        """Add half of each pair's value to each of its columns, in place along the first axis."""
        own, of_pairs = np.split(by_player, [len(self._columns)])
        for pair, shared in zip(self._term.schema.pairs, of_pairs, strict=True):
            own[self._player[pair.first]] += shared / 2
            own[self._player[pair.second]] += shared / 2
        return own


def _with_main_effects(cells: Floats) -> Floats:
    """In place. A main effect is the player's Shapley value, less half of its interactions."""
    players = np.arange(len(cells))
    main_effects = cells[players, players]
    cells[players, players] = 0
    # Not `sum`, whose order, and so its rounding, depends on the number of rows.
    for other in players:
        main_effects -= (cells[other] + cells[:, other]) / 2
    cells[players, players] = main_effects
    return cells


def _of_second_class(total: SumOfTrees) -> SumOfTrees:
    """The first class's values are the negatives of the second's, so this halves the work."""
    terms = [
        replace(term, outputs=np.zeros(1, np.intp)).with_trees(
            leaf_value=term.trees.leaf_value @ (term.outputs == 1)[:, None]
        )
        for term in total.terms
    ]
    return replace(total, terms=terms, baseline=total.baseline[1:])


def _expected_of_term(term: Term) -> Floats:
    trees, expected = term.trees, np.zeros(len(term.outputs))
    tree = trees.leaf_tree
    chance = trees.leaf_weight / np.bincount(tree, trees.leaf_weight)[tree]
    for i, leaf_value in enumerate(trees.leaf_value.T):
        expected += np.bincount(trees.tree_output[tree] + i, chance * leaf_value, len(expected))
    return expected + (term.offset_factor * term.offset.mean if term.offset else 0)
