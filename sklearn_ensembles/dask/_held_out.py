"""Finds related rows and holds rows out, in ways that do not depend on where the rows are."""

from dataclasses import replace

import numpy as np

from .._input.dataset import Dataset
from .._input.held_out import RelatedRows
from .._input.relations import Relations, find_relations, sample_positions
from .._input.table import Table
from .._utils.types import Floats
from ._crew import Piece
from ._reading import VALIDATION
from ._spread import Spread


def with_related_rows(data: Spread) -> Spread:
    """The client reads the sample that a local fit would, and the workers label their rows."""
    samples = list(data.collect(_sample, data.n_rows).values())
    y, first = np.concatenate([sample.targets[0] for sample in samples]), samples[0]
    columns = {
        j: np.concatenate([sample.table.column(j) for sample in samples])
        for j in range(first.table.n_columns)
    }
    table: Table = replace(first.table, n_rows=len(y), matrix=None, vectors=columns)
    relations = find_relations(table, y, first.n_classes is not None, data.n_rows)
    return data.transform(_label_rows, relations)


def hold_out(data: Spread, fraction: float, key: int) -> tuple[Spread, Spread | None]:
    """The rows to train on, and the others if there are any.

    The first row of each class is trained on with its relatives, and so is each output's first
    positive target. Without them, scores could start from minus infinity.
    """
    found = np.array(list(data.collect(_first_draw_of_each_kind, key).values()))
    firsts = found[np.isfinite(found).argmax(axis=0), np.arange(found.shape[1])]
    held_out = data.transform(_take_side, True, fraction, key, firsts, into=VALIDATION)
    train = data.transform(_take_side, False, fraction, key, firsts)
    return train, held_out if held_out.n_rows else None


def _sample(piece: Piece, n_rows: int) -> Dataset:
    rows = sample_positions(n_rows) - piece.first_row
    return replace(piece.rows, weight=None).take(rows[(rows >= 0) & (rows < len(piece.rows))])


def _label_rows(piece: Piece, relations: Relations) -> Dataset:
    return replace(piece.rows, related=RelatedRows.of(relations, piece.rows.table, piece.first_row))


def _draws(piece: Piece, key: int) -> Floats:
    return piece.rows.related.draws(key, piece.first_row, len(piece.rows))


def _first_draw_of_each_kind(piece: Piece, key: int) -> Floats:
    data: Dataset = piece.rows
    if data.n_classes is None:
        is_of_kind = np.vstack([data.targets > 0, np.ones(len(data), bool)])
    else:
        is_of_kind = data.targets == np.arange(data.n_classes[0])[:, None]
    return np.where(is_of_kind.any(axis=1), _draws(piece, key)[is_of_kind.argmax(axis=1)], np.nan)


def _take_side(
    piece: Piece, is_held_side: bool, fraction: float, key: int, spared: Floats
) -> Dataset | None:
    data: Dataset = piece.rows
    draws = _draws(piece, key)
    is_held = (draws < fraction) & ~np.isin(draws, spared)
    rows = np.flatnonzero(is_held == is_held_side)
    if len(rows) == 0:
        return None
    # `take` would scale the weights by this partition's mean.
    return replace(data.take(rows), weight=None if data.weight is None else data.weight[rows])
