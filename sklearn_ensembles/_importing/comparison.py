"""The last step of an import: both models predict a few rows, and must agree.

A later release of a library may predict by a rule that its reader here does not know.
"""

import warnings
from dataclasses import replace

import numpy as np

from .._core.types import Floats
from .._model.tree_models import TreeModel
from ..losses._links import LogitLink, LogLink, SoftmaxLink
from .source import CannotImport, Source

N_ROWS, MOST_CELLS = 64, 2**22
# Relative to the largest raw score. XGBoost adds its leaves in float32, so errors add up per tree.
TOLERANCE, TOLERANCE_PER_TREE = 1e-5, 2.0**-23
# Below this, XGBoost's probabilities underflow.
NEGLIGIBLE = 1e-30
# The libraries that round to float32 refuse what overflows there.
LARGEST_VALUE = 1e30


def check_predictions(model: TreeModel, source: Source) -> None:
    rows = _rows_at_thresholds(model)
    unnamed = replace(model, schema=replace(model.schema, names=None))
    found = model.link.to_prediction(unnamed.scores(unnamed.read(rows, "the model"), 1)).T
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as of the names that these rows lack
        expected = np.reshape(source.predict(rows), (len(rows), -1))
    expected = expected[:, -found.shape[1] :]  # of two classes, the second

    trees = model.sum.trees
    by_tree = np.maximum.reduceat(abs(trees.leaf_value).max(axis=1), trees.leaf_start[:-1])
    largest = abs(model.sum.baseline).max() + np.bincount(trees.tree_output, by_tree).max()
    error = (TOLERANCE + TOLERANCE_PER_TREE * len(trees)) * largest
    if isinstance(model.link, LogLink | LogitLink | SoftmaxLink):  # then the error is a factor
        error = 2 * error * found
    if not np.allclose(found, expected, rtol=TOLERANCE, atol=error + NEGLIGIBLE):
        raise CannotImport(
            f"On rows made to test the import, the predictions differ from {source.library}'s by "
            f"up to {abs(found - expected).max():.3g}. This version of {source.library} or of "
            "Treelite treats the model in a way that the import does not support."
        )


def _rows_at_thresholds(model: TreeModel) -> Floats:
    """Test rows whose numbers lie at a threshold or just above one. Categories are missing."""
    trees, schema, rng = model.sum.trees, model.schema, np.random.default_rng(0)
    rows = np.zeros((np.clip(MOST_CELLS // schema.n_columns, 1, N_ROWS), schema.n_columns))
    column = model.sum.features.column[trees.split_feature]
    at = trees.split_threshold.clip(-LARGEST_VALUE, LARGEST_VALUE)
    for row in rows:
        drawn = rng.choice(len(at), min(len(at), 4 * len(row)))
        is_above = rng.random(len(drawn)) < 0.5
        row[column[drawn]] = np.where(is_above, np.nextafter(at[drawn], np.inf), at[drawn])
    rows[:, list(schema.encodings)] = np.nan
    return rows
