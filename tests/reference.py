"""Slow, plain NumPy versions of the kernels, and random inputs to compare them on."""

from itertools import combinations

import numpy as np
from scipy import sparse

from sklearn_ensembles._core.binning.binned import Bins, DenseMatrix, SparseMatrix
from sklearn_ensembles._core.binning.columns import Columns
from sklearn_ensembles._core.binning.thresholds import choose_thresholds


def view(X):
    return Columns(*X.shape, X, {})


def random_table(rng, n_rows, n_columns, n_values=12):
    """Numbers with ties, zeros and NaN; every third column holds category codes instead."""
    X = rng.integers(-n_values // 2, n_values // 2, (n_rows, n_columns)) / 4
    X[rng.random(X.shape) < 0.3] = 0
    X[rng.random(X.shape) < 0.15 * (rng.random(n_columns) < 0.5)] = np.nan
    is_categorical = np.arange(n_columns) % 3 == 2
    X[:, is_categorical] = rng.integers(0, 5, (n_rows, is_categorical.sum()))
    return X, is_categorical


def bin_table(X, is_categorical, layout="dense", max_bins=255, n_threads=1):
    cuts = [
        np.zeros((max(int(x.max()) - 1, 0), 2))
        if categorical
        else choose_thresholds(np.sort(x), 0, max_bins)
        for x, categorical in zip(X.T, is_categorical, strict=True)
    ]
    bins = Bins(np.arange(X.shape[1]), is_categorical, cuts)
    thresholds = [bins.threshold(j, np.arange(1, len(inner) + 1)) for j, inner in enumerate(cuts)]
    if layout == "sparse":
        return SparseMatrix(bins, view(sparse.csc_array(X))), thresholds
    return DenseMatrix(bins, view(X), n_threads), thresholds


def find_bins(X, is_categorical, thresholds):
    columns = [
        column if categorical else np.where(np.isnan(column), 0, 1 + np.searchsorted(edges, column))
        for column, categorical, edges in zip(X.T, is_categorical, thresholds, strict=True)
    ]
    return np.column_stack(columns).astype(int)


def follow_rules(bins, is_categorical, rules):
    leaves = np.zeros(len(bins), int)
    for k, rule in enumerate(rules):
        column = bins[:, rule["feature"]]
        if is_categorical[rule["feature"]]:
            right = np.unpackbits(rule["right_categories"], bitorder="little")[column] == 1
        else:
            right = np.where(column == 0, not rule["missing_left"], column > rule["last_left_bin"])
        leaves[right & (leaves == rule["leaf"])] = k + 1
    return leaves


def newton(pairs, l1, l2, sides=None):
    """The leaf value and the score of some rows, or of each row of the boolean matrix `sides`."""
    gradient, hessian = pairs.sum(axis=0) if sides is None else (sides @ pairs).T
    gradient = np.sign(gradient) * np.maximum(abs(gradient) - l1, 0)
    return -gradient / (hessian + l2), gradient**2 / (hessian + l2)


def all_left_sides(column, categorical):
    if categorical:
        levels = np.unique(column)
        for size in range(1, len(levels)):
            for chosen in combinations(levels, size):
                yield np.isin(column, chosen)
    else:
        for last in np.unique(column[column > 0]):
            yield column <= last
            yield (column <= last) & (column > 0)


def best_split(bins, is_categorical, pairs, min_rows, l1, l2):
    """The greatest gain of any split, found by trying them all, and its left rows."""
    best = 1e-9, None
    for column, categorical in zip(bins.T, is_categorical, strict=True):
        lefts = np.array(list(all_left_sides(column, categorical)), bool).reshape(-1, len(column))
        lefts = lefts[np.minimum(lefts.sum(axis=1), (~lefts).sum(axis=1)) >= min_rows]
        left, right, whole = (newton(pairs, l1, l2, sides)[1] for sides in (lefts, ~lefts, None))
        gains = left + right - whole
        if gains.max(initial=0) > best[0]:
            best = gains.max(), lefts[gains.argmax()]
    return best


def grow(bins, is_categorical, pairs, max_leaves, max_depth, min_rows, l1, l2):
    """Each row's leaf value in a tree grown best-first, and the gains in their order."""

    def leaf(rows, depth):
        if depth == max_depth:
            return 0, None, rows, depth
        return *best_split(bins[rows], is_categorical, pairs[rows], min_rows, l1, l2), rows, depth

    leaves, gains = [leaf(np.arange(len(bins)), 0)], []
    while len(leaves) < max_leaves and any(left is not None for _, left, _, _ in leaves):
        gain, left, rows, depth = leaves.pop(np.argmax([gain for gain, *_ in leaves]))
        leaves += [leaf(rows[left], depth + 1), leaf(rows[~left], depth + 1)]
        gains.append(gain)
    steps = np.empty(len(bins))
    for _, _, rows, _ in leaves:
        steps[rows] = newton(pairs[rows], l1, l2)[0]
    return steps, gains


def predict(model, X):
    """Scores of shape (n_outputs, n_rows), straight from the definition of the format."""
    features, trees = model.features, model.trees
    scores = np.repeat(model.baseline[:, None], len(X), axis=1)
    category_sets = iter(np.unpackbits(trees.category_sets, axis=1, bitorder="little"))
    for tree, output in enumerate(trees.tree_output):
        leaves = np.zeros(len(X), int)
        for k, split in enumerate(range(*trees.tree_start[tree : tree + 2])):
            feature = trees.split_feature[split]
            values = X[:, features.column[feature]]
            if len(features.lookup(feature)):
                values = features.lookup(feature)[values.astype(int)]
            if features.is_categorical[feature]:
                right = next(category_sets)[values.astype(int)] == 1
            else:
                missing_right = not trees.split_missing_left[split]
                right = np.where(
                    np.isnan(values), missing_right, values > trees.split_threshold[split]
                )
            leaves[right & (leaves == trees.split_leaf[split])] = k + 1
        values = trees.leaf_value[trees.tree_start[tree] + tree + leaves].T
        scores[output : output + len(values)] += values
    return scores
