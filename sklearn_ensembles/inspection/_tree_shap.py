"""TreeSHAP for a whole sum of trees, set up once for any number of calls."""

from dataclasses import replace

import numpy as np

from .._core.prediction.shap import Explainer
from .._input.reading import RawTable
from .._sums.sum_of_trees import SumOfTrees, Term
from .._utils.types import Floats


class SumExplainer:
    """Of two classes, it explains the second."""

    def __init__(self, total: SumOfTrees) -> None:
        is_binary = len(total.classes) == 1 and len(total.baseline) == 2
        if is_binary:
            total = _of_second_class(total)
        self._terms = [_TermExplainer(term) for term in total.terms]
        expected = total.baseline.copy()
        for term in total.terms:
            np.add.at(expected, term.outputs, _expected_of_term(term))

        self._scale, offset = 1 / total.divisor, 0.0
        if (weights := total.vote_weights) is not None:  # to AdaBoost's decision_function
            n_classes = len(total.classes[0])
            unit = (1 + is_binary) / ((n_classes - 1) * abs(weights).sum())
            self._scale, offset = n_classes * unit, -weights.sum() * unit
        self.base_values = expected * self._scale + offset

    def values(self, X: RawTable, n_threads: int) -> Floats:
        """With shape (n_rows, n_columns, n_outputs)."""
        values = np.zeros((X.n_columns, len(self.base_values), X.n_rows))
        for term in self._terms:
            term.add_values(X, values, n_threads)
        values *= self._scale
        return np.ascontiguousarray(values.transpose(2, 0, 1))


class _TermExplainer:
    """All features of a column are one player. A pair is another, halved between its two."""

    def __init__(self, term: Term) -> None:
        self._term = term
        self._columns, player = np.unique_inverse(term.columns)
        of_pairs = len(self._columns) + np.arange(len(term.schema.pairs))
        self._player = np.append(player, of_pairs).astype(np.int32)
        self._kernel = Explainer(term.trees, term.features, self._player[term.features.column])

    def add_values(self, X: RawTable, values: Floats, n_threads: int) -> None:
        """To `values`, of shape (n_columns, n_outputs, n_rows)."""
        term, pairs, n_columns = self._term, self._term.schema.pairs, len(self._columns)
        own = np.zeros((n_columns + len(pairs), len(term.outputs), X.n_rows))
        self._kernel.add_values(term.read(X).view(), own, n_threads)
        for pair, shared in zip(pairs, own[n_columns:], strict=True):
            own[self._player[pair.first]] += shared / 2
            own[self._player[pair.second]] += shared / 2
        for output, place in enumerate(term.outputs):
            values[self._columns, place] += own[:n_columns, output]


def _of_second_class(total: SumOfTrees) -> SumOfTrees:
    """The first class is its mirror image, so this halves the work."""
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
    return expected
