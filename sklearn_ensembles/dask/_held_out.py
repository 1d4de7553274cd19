"""Holds rows out by draws on their numbers, which do not depend on where the rows are."""

from dataclasses import replace

import numpy as np

from .._core.draws import uniform_draws
from .._input.dataset import Dataset
from .._utils.types import Ints
from ._crew import Piece
from ._reading import VALIDATION
from ._spread import Spread


def hold_out(data: Spread, fraction: float, key: int) -> tuple[Spread, Spread | None]:
    """The rows to train on, and the others if there are any.

    The first row of each class is trained on, and so is each output's first positive target.
    Without them, scores could start from minus infinity.
    """
    firsts = np.min(list(data.collect(_first_of_each_kind, data.n_rows).values()), axis=0)
    held_out = data.transform(_take_side, True, fraction, key, firsts, into=VALIDATION)
    train = data.transform(_take_side, False, fraction, key, firsts)
    return train, held_out if held_out.n_rows else None


def _first_of_each_kind(piece: Piece, none: int) -> Ints:
    data: Dataset = piece.rows
    if data.n_classes is None:
        is_of_kind = np.vstack([data.targets > 0, np.ones(len(data), bool)])
    else:
        is_of_kind = data.targets == np.arange(data.n_classes[0])[:, None]
    return np.where(is_of_kind.any(axis=1), piece.first_row + is_of_kind.argmax(axis=1), none)


def _take_side(
    piece: Piece, is_held_side: bool, fraction: float, key: int, spared: Ints
) -> Dataset | None:
    data: Dataset = piece.rows
    is_held = uniform_draws(key, piece.first_row, len(data)) < fraction
    own = spared - piece.first_row
    is_held[own[(own >= 0) & (own < len(data))]] = False
    rows = np.flatnonzero(is_held == is_held_side)
    if len(rows) == 0:
        return None
    # `take` would scale the weights by this partition's mean.
    return replace(data.take(rows), weight=None if data.weight is None else data.weight[rows])
