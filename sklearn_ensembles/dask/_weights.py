"""Weights and weighted means over all partitions, by the arithmetic of a local fit."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._input.dataset import Dataset, Given
from .._input.targets import match_classes, weights_of_classes
from .._utils.types import Array, Floats
from ._crew import Piece
from ._reading import SUFFIX
from ._spread import Spread


def with_class_weight(given: Spread, class_weight: Any, classes: Array) -> Spread:
    """For a table of `Given`, since the rows of a class of weight zero must shape nothing."""
    name = f"y{SUFFIX[given.name]}"
    options = classes, _extremes(given)[1], name
    is_fixed = isinstance(class_weight, Mapping)
    totals = np.empty(0) if is_fixed else given.add_rows(_weights_by_class, *options)
    factors = weights_of_classes(class_weight, classes, totals)
    if (given := given.transform(_weigh_classes, factors, *options)).n_rows == 0:
        raise ValueError(f"class_weight is zero for every row of {name}. Make one positive.")
    return given


def with_relative_weights(data: Spread) -> Spread:
    """`relative_weights`, for a table of `Dataset`."""
    least, most = _extremes(data)
    if least == most:
        return data.transform(_without_weights)
    data = data.transform(_divide_weights, most)
    return data.transform(_divide_weights, data.add_rows(_weight_row)[0] / data.n_rows)


def weighted_means(data: Spread, function: Callable[..., Floats], *arguments: Any) -> Floats:
    """Of `function(dataset, *arguments)`, which has shape (n_means, n_rows)."""
    sums = data.add_rows(_weighted, function, arguments)
    return sums[:-1] / sums[-1]


def weights_of(rows: Given | Dataset) -> Floats:
    return np.ones(len(rows.y)) if rows.weight is None else rows.weight


def _extremes(rows: Spread) -> tuple[float, float]:
    found = np.array(list(rows.collect(_own_extremes).values()))
    return found.min(), found.max()


def _own_extremes(piece: Piece) -> tuple[float, float]:
    weight = weights_of(piece.rows)
    return weight.min(), weight.max()


def _weights_by_class(piece: Piece, classes: Array, most: float, name: str) -> Floats:
    is_of_class = match_classes(piece.rows.y, classes, name) == np.arange(len(classes))[:, None]
    return is_of_class * (weights_of(piece.rows) / most)


def _weigh_classes(
    piece: Piece, factors: Floats, classes: Array, most: float, name: str
) -> Given | None:
    given: Given = piece.rows
    weight = weights_of(given) / most * factors[match_classes(given.y, classes, name)]
    return given.weighted(weight) if weight.any() else None


def _without_weights(piece: Piece) -> Dataset:
    return replace(piece.rows, weight=None)


def _divide_weights(piece: Piece, divisor: float) -> Dataset:
    return replace(piece.rows, weight=piece.rows.weight / divisor)


def _weight_row(piece: Piece) -> Floats:
    return piece.rows.weight[None]


def _weighted(piece: Piece, function: Callable[..., Floats], arguments: tuple[Any, ...]) -> Floats:
    weight = weights_of(piece.rows)
    return np.vstack([function(piece.rows, *arguments) * weight, weight])
