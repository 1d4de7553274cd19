"""From the user's partitions to a `Dataset` each, with the checks of a local fit."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._core.boosting.gradients import MAX_ROWS
from .._input.dataset import Dataset, Given
from .._input.reading import read_table
from .._input.schema import Schema
from .._input.targets import find_classes, learn_classes, match_classes, regression_targets
from .._utils.types import Array, Floats
from ..losses._objective import Objective
from ._crew import Crew, Piece
from ._spread import Spread

TRAIN, VALIDATION = "train", "validation"
SUFFIX = {TRAIN: "", VALIDATION: "_val"}  # of the arguments of fit


def read(crew: Crew, name: str, multi_output: bool) -> Spread:
    """As `Given`. Partitions without a row of positive weight are dropped."""
    given = Spread(crew, name).transform(_read, multi_output, SUFFIX[name])
    if given.n_rows == 0:
        raise ValueError(f"X{SUFFIX[name]} has no rows, or the weight of every row is zero.")
    if given.n_rows > MAX_ROWS:
        raise ValueError(f"X{SUFFIX[name]} has {given.n_rows:,} rows; the limit is {MAX_ROWS:,}.")
    return given


def count_outputs(given: Spread) -> int:
    return max(given.collect(_count_outputs).values())


def classes_of(given: Spread) -> Array:
    labels = np.concatenate(list(given.collect(_find_classes).values()))
    return learn_classes(labels, "y", given.n_rows)


def encode(given: Spread, schema: Schema, classes: Array | None, estimator_name: str) -> Spread:
    """As `Dataset`, but with the weights as they were given."""
    return given.transform(_encode, schema, classes, estimator_name, f"y{SUFFIX[given.name]}")


def check_targets(data: Spread, objective: Objective) -> None:
    """A loss is defined on a range of targets, so their extremes stand for all."""
    extremes = np.hstack(list(data.collect(_extreme_targets).values()))
    objective.check_targets(extremes, f"y{SUFFIX[data.name]}")


def _read(piece: Piece, multi_output: bool, suffix: str) -> Given | None:
    X, y, weight = piece.rows
    if sparse.issparse(X):
        raise ValueError(f"X{suffix} has sparse chunks, which cannot be distributed. Densify them.")
    is_weightless = weight is not None and len(weight) == len(X) and not np.asarray(weight).any()
    if len(X) == len(y) and (len(X) == 0 or is_weightless):
        return None
    return Given.read(None, read_table(X), y, weight, None, multi_output, suffix)


def _count_outputs(piece: Piece) -> int:
    return piece.rows.y.shape[1] if piece.rows.y.ndim == 2 else 1


def _find_classes(piece: Piece) -> Array:
    return find_classes(piece.rows.y, "y")


def _encode(
    piece: Piece, schema: Schema, classes: Array | None, estimator_name: str, y_name: str
) -> Dataset:
    given: Given = piece.rows
    table = schema.encode(given.table, estimator_name)
    if classes is None:
        targets, n_classes = regression_targets(given.y, y_name), None
    else:
        targets = match_classes(given.y, classes, y_name).astype(np.float64)[None]
        n_classes = [len(classes)]
    return replace(given.encoded(table, targets, n_classes), weight=given.weight)


def _extreme_targets(piece: Piece) -> Floats:
    targets = piece.rows.targets
    return np.column_stack([targets.min(axis=1), targets.max(axis=1)])
