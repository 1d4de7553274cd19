"""Breiman's permutation importance: each tree is scored on its out-of-bag rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state

from .._core.binning.columns import Columns
from .._core.prediction.numbering import number_nodes
from .._core.types import Bools, Floats, Ints
from .._data.dataset import Dataset
from .._data.table import Table
from .._forests.base import BaseForest
from .._forests.model import Forest, TreeSamples
from .._model.tree_sum import TreeSum
from .._runtime.environment import count_threads
from .._runtime.parallel import map_on_threads
from ._arguments import check_count

# Shuffled rows are built this many cells at a time, so that they stay in cache.
CELLS_PER_BATCH = 2**18


def oob_permutation_importance(
    forest: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    max_samples: int | None = 2000,
    random_state: Any = None,
) -> Bunch:
    """How much a tree's out-of-bag error rises when a column is shuffled.

    It needs no test set. A column of pure noise gets an importance of zero on average, whereas
    ``feature_importances_`` favours noise with many distinct values. Features that are derived
    from a column, such as its target encoding, are shuffled together with it.

    Parameters
    ----------
    forest : random forest or extra trees
        A forest fitted with ``bootstrap=True`` or ``max_samples``. Its ``n_jobs`` sets the number
        of threads.
    X, y : array-like, sparse matrix or data frame
        The training set, with the rows in the same order as in ``fit``. If a warm start used other
        data, only the trees that were trained on this X and y are scored.
    sample_weight : array-like of shape (n_samples,), default=None
        The weights that were passed to ``fit``. The errors are weighted by them and by the
        forest's ``class_weight``.
    max_samples : int or None, default=2000
        Score each tree on a random sample of at most this many out-of-bag rows. ``None`` uses all.
    random_state : int or RandomState, default=None
        Seeds the shuffles.

    Returns
    -------
    Bunch
        Like the result of ``sklearn.inspection.permutation_importance``, with trees in place of
        repeats:

        - ``importances``, of shape (n_features, n_trees): the rise in each tree's mean squared
          error. For a classifier, the squared errors of the probabilities are summed over the
          classes. Multi-output errors are averaged over the outputs. Trees with fewer than two
          out-of-bag rows are left out.
        - ``importances_mean``, ``importances_std``: the mean and standard deviation over the trees.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ensembles import RandomForestRegressor
    >>> from sklearn_ensembles.inspection import oob_permutation_importance
    >>> X = np.random.RandomState(0).normal(size=(500, 3))
    >>> y = 2 * X[:, 1] + X[:, 2]
    >>> forest = RandomForestRegressor(random_state=0).fit(X, y)
    >>> oob_permutation_importance(forest, X, y, random_state=0).importances_mean.argsort()
    array([0, 2, 1])
    """
    if not isinstance(forest, BaseForest):
        raise ValueError(
            "forest must be a random forest or extra trees of this package, not "
            f"{type(forest).__name__}. If it is a pipeline or a search, pass the forest inside it. "
            "For other models, use sklearn.inspection.permutation_importance on a test set."
        )
    model: Forest = forest._fitted_model()
    check_count("max_samples", max_samples, 2)
    data = forest._reader().read(X, y, sample_weight, like=model)
    if not (on_these_rows := model.samples_on(data)):
        raise ValueError(
            "X and y are not the rows that the forest was fitted on. Pass the training set, in "
            "the same order and with the same sample_weight. For a test set, use "
            "sklearn.inspection.permutation_importance."
        )
    trees = list(model.sum.single_trees())
    seed = check_random_state(random_state).randint(2**31 - 1)

    def score_tree(job: tuple[TreeSamples, int]) -> Floats | None:
        samples, tree = job
        rows = samples.out_of_bag(tree)
        rows = np.random.default_rng([seed, tree]).permutation(rows)[:max_samples]
        return _rises_in_error(trees[tree], data, rows) if len(rows) > 1 else None

    jobs = [(samples, tree) for samples in on_these_rows for tree in samples.trees]
    by_tree = map_on_threads(score_tree, jobs, count_threads(forest.n_jobs))
    if not (scored := [rises for rises in by_tree if rises is not None]):
        raise ValueError(
            "No tree has at least two out-of-bag rows. Fit the forest with bootstrap=True, or with "
            "a lower max_samples."
        )
    importances = np.column_stack(scored)
    return Bunch(
        importances_mean=importances.mean(axis=1),
        importances_std=importances.std(axis=1),
        importances=importances,
    )


def _rises_in_error(tree: TreeSum, data: Dataset, rows: Ints) -> Floats:
    """One per column. `rows` are in random order, so shifting a column by one row shuffles it."""
    rises = np.zeros(tree.n_columns)
    if len(tree.trees.split_feature) == 0:
        return rises
    columns, tree = _on_used_columns(tree)
    cells, truth = _dense_cells(data.table.take(rows), columns), _as_leaf_values(data, rows)
    weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]

    def errors(leaves: Ints, own: Ints | slice) -> Floats:
        misses = tree.trees.leaf_value[leaves] - truth[own]
        return np.einsum("ij,ij->i", misses, misses)

    leaves = _find_leaves(tree, cells)
    before, shuffled = errors(leaves, slice(None)), np.roll(cells, 1, axis=0)
    # Only a new value in a column on its path can move a row, which spares most of a wide table.
    all_rows, all_places = np.nonzero(_columns_on_paths(tree, leaves) & (shuffled != cells))
    step = max(1, CELLS_PER_BATCH // len(columns))
    for start in range(0, len(all_rows), step):
        row, place = all_rows[start : start + step], all_places[start : start + step]
        changed = cells[row]
        changed[np.arange(len(row)), place] = shuffled[row, place]
        rise = errors(_find_leaves(tree, changed), row) - before[row]
        rises[columns] += np.bincount(place, weight[row] * rise, len(columns))
    return rises / (weight.sum() * len(data.targets))


def _on_used_columns(tree: TreeSum) -> tuple[Ints, TreeSum]:
    """The columns that a tree splits on, and the same tree for a table of only those."""
    columns = np.unique(tree.features.column[tree.trees.split_feature])
    place = np.zeros(tree.n_columns, np.int32)
    place[columns] = np.arange(len(columns))
    features = replace(tree.features, column=place[tree.features.column])
    return columns, replace(tree, n_columns=len(columns), features=features)


def _dense_cells(table: Table, columns: Ints) -> Floats:
    cells = np.empty((table.n_rows, len(columns)))
    if table.matrix is not None:
        chosen = table.matrix[:, columns]
        cells[:] = chosen.toarray() if table.is_sparse else chosen
    for place, column in enumerate(columns.tolist()):
        if column in table.vectors:
            cells[:, place] = table.vectors[column]
    return cells


def _as_leaf_values(data: Dataset, rows: Ints) -> Floats:
    """What a perfect leaf would hold for each row."""
    targets = data.targets[:, rows]
    if data.n_classes is None:
        return targets.T
    outputs = zip(targets, data.n_classes, strict=True)
    return np.hstack([codes[:, None] == np.arange(n) for codes, n in outputs], dtype=np.float64)


def _find_leaves(tree: TreeSum, cells: Floats) -> Ints:
    return tree.find_leaves(Columns(len(cells), tree.n_columns, cells, {}), 1)[:, 0]


def _columns_on_paths(tree: TreeSum, leaves: Ints) -> Bools:
    """With shape (n_rows, n_columns): whether a row passes a split on that column."""
    splits, right, leaf_nodes = number_nodes(tree.trees.tree_start, tree.trees.split_leaf)
    parent, column = np.zeros((2, len(splits) + len(leaf_nodes)), np.intp)
    parent[splits + 1] = parent[right] = splits
    column[splits] = tree.features.column[tree.trees.split_feature]
    is_passed = np.zeros((len(leaves), tree.n_columns), bool)
    rows, nodes = np.arange(len(leaves)), leaf_nodes[leaves]
    while len(rows):
        nodes = parent[nodes]
        is_passed[rows, column[nodes]] = True
        rows, nodes = rows[nodes > 0], nodes[nodes > 0]
    return is_passed
