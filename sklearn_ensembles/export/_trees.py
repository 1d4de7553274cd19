"""The part of the graph that sums the trees.

An ONNX leaf holds one number, and ours hold a vector. Either a tree is written once for each number
that is not 0, or it is written once and gives the row of a table of vectors.
"""

from dataclasses import replace

import numpy as np

from .._model.trees import Trees
from .._sums.sum_of_trees import SumOfTrees, Term
from .._utils.types import Floats, Ints
from ._graph import Graph, Tensor
from ._inputs import Inputs
from ._operator import BYTES_PER_SPLIT, Operators

# For each row of X, a runtime holds at most this many numbers that it has looked up but not summed.
MOST_LOOKED_UP = 512


def raw_scores(graph: Graph, inputs: Inputs, total: SumOfTrees) -> Tensor:
    """With shape (n_rows, n_outputs)."""
    baseline = total.baseline + sum(_constant(term, len(total.baseline)) for term in total.terms)
    n_rows = graph.op("Shape", inputs.tensors[0], end=1)
    scores = graph.op("Expand", baseline, graph.op("Concat", n_rows, np.array([1]), axis=0))
    for term in total.terms:
        if (n_copies := _count_copies(term.trees)).any():
            added = _sum_of_term(graph, inputs, term, n_copies, len(baseline))
            scores = graph.op("Add", scores, added)
    return scores if total.divisor == 1 else graph.op("Div", scores, float(total.divisor))


def _constant(term: Term, n_outputs: int) -> Floats:
    """The sum of the trees that have no split."""
    trees = term.trees
    chosen = np.flatnonzero(np.diff(trees.tree_start) == 0)
    values = trees.leaf_value[trees.leaf_start[chosen]]
    outputs = term.outputs[trees.tree_output[chosen, None] + np.arange(values.shape[1])]
    return np.bincount(outputs.ravel(), values.ravel(), n_outputs)


def _count_copies(trees: Trees) -> Ints:
    """Copy k of a tree holds each leaf's k-th that is not 0."""
    most = np.maximum.reduceat(np.count_nonzero(trees.leaf_value, axis=1), trees.leaf_start[:-1])
    return most * (np.diff(trees.tree_start) > 0)


def _sum_of_term(
    graph: Graph, inputs: Inputs, term: Term, n_copies: Ints, n_outputs: int
) -> Tensor:
    n_leaves, has_copy = np.diff(term.trees.leaf_start), n_copies > 0
    bytes_as_copies = int(n_leaves @ n_copies) * BYTES_PER_SPLIT
    bytes_as_table = int(n_leaves @ has_copy) * (BYTES_PER_SPLIT + 8 * n_outputs)
    # Copies need less memory to run, so a table has to save much.
    as_table = 2 * bytes_as_table <= bytes_as_copies
    graph.check_room(bytes_as_table if as_table else bytes_as_copies)
    operators = Operators(graph, inputs, term)
    if as_table:
        return _look_up(operators, term.trees.take(has_copy.nonzero()[0], term.features), n_outputs)
    return operators.add(*_copies(term, n_copies), n_outputs)


def _look_up(operators: Operators, trees: Trees, n_outputs: int) -> Tensor:
    """Summed by halves, so that few partial sums wait, whichever half a runtime takes first."""
    graph, term = operators.graph, operators.term
    if len(trees) > max(1, MOST_LOOKED_UP // n_outputs):
        halves = (trees.take(half, term.features) for half in np.array_split(range(len(trees)), 2))
        return graph.op("Add", *(_look_up(operators, half, n_outputs) for half in halves))
    (n_leaves, width), tree = trees.leaf_value.shape, trees.leaf_tree
    table, leaf = np.zeros((n_leaves, n_outputs)), np.arange(n_leaves)[:, None]
    table[leaf, term.outputs[trees.tree_output[tree, None] + np.arange(width)]] = trees.leaf_value
    reached = operators.add(replace(trees, leaf_value=leaf.astype(float)), tree, len(trees))
    vectors = graph.op("Gather", table, graph.as_integers(reached))
    return graph.op("ReduceSum", vectors, np.array([1]), keepdims=0)


def _copies(term: Term, n_copies: Ints) -> tuple[Trees, Ints]:
    """Trees with one number in each leaf, and the output that each leaf adds it to."""
    values = term.trees.leaf_value
    numbered = replace(term.trees, leaf_value=np.arange(len(values))[:, None])
    trees = numbered.take(np.repeat(np.arange(len(n_copies)), n_copies), term.features)
    copy = np.arange(len(trees)) - np.repeat(n_copies.cumsum() - n_copies, n_copies)
    leaf, tree = trees.leaf_value[:, 0], trees.leaf_tree
    entry = np.argsort(values == 0, axis=1, kind="stable")[leaf, copy[tree]]
    outputs = term.outputs[trees.tree_output[tree] + entry]
    return replace(trees, leaf_value=values[leaf, entry, None]), outputs
