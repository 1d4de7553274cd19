"""Finds related rows and holds rows out, in ways that do not depend on where the rows are."""

from dataclasses import replace

import numpy as np

from .._core.types import Floats
from .._data.dataset import Dataset
from .._data.held_out import RelatedRows
from .._data.relations import Relations, find_relations, sample_positions
from .._data.table import Table
from .._data.target_encoding import level_effects_in
from ._dataset import DistributedDataset
from ._reading import VALIDATION
from ._workers import Chunk


def with_related_rows(data: DistributedDataset) -> DistributedDataset:
    """The client reads the sample that a local fit would, and the workers label their rows."""
    samples = list(data.collect(_sample, data.n_rows).values())
    y, first = np.concatenate([sample.y for sample in samples]), samples[0]
    targets = np.hstack([sample.targets for sample in samples])
    columns = {
        j: np.concatenate([sample.table.column(j) for sample in samples])
        for j in range(first.table.n_columns)
    }
    table: Table = replace(first.table, n_rows=len(y), matrix=None, vectors=columns)
    relations = find_relations(table, targets[0], first.n_classes is not None, data.n_rows)
    related = RelatedRows.of(relations, table)
    sample = replace(first, y=y, table=table, targets=targets, related=related)
    return data.transform(_label_rows, relations, level_effects_in(sample))


def hold_out_chunks(
    data: DistributedDataset, fraction: float, seed: int
) -> tuple[DistributedDataset, DistributedDataset | None]:
    """The rows to train on, and the others if there are any.

    The first row of each class is trained on with its relatives, and so is each output's first
    positive target. Without them, scores could start from minus infinity.
    """
    found = np.array(list(data.collect(_first_draw_of_each_kind, seed).values()))
    firsts = found[np.isfinite(found).argmax(axis=0), np.arange(found.shape[1])]
    held_out = data.transform(_take_side, True, fraction, seed, firsts, into=VALIDATION)
    train = data.transform(_take_side, False, fraction, seed, firsts)
    return train, held_out if held_out.n_rows else None


def _sample(chunk: Chunk, n_rows: int) -> Dataset:
    rows = sample_positions(n_rows) - chunk.first_row
    return replace(chunk.rows, weight=None).take(rows[(rows >= 0) & (rows < len(chunk.rows))])


def _label_rows(chunk: Chunk, relations: Relations, level_effects: dict[int, float]) -> Dataset:
    related = RelatedRows.of(relations, chunk.rows.table, chunk.first_row)
    return replace(chunk.rows, related=related, level_effects=level_effects)


def _draws(chunk: Chunk, seed: int) -> Floats:
    return chunk.rows.related.draws(seed, chunk.first_row, len(chunk.rows))


def _first_draw_of_each_kind(chunk: Chunk, seed: int) -> Floats:
    data: Dataset = chunk.rows
    if data.n_classes is None:
        is_of_kind = np.vstack([data.targets > 0, np.ones(len(data), bool)])
    else:
        is_of_kind = data.targets == np.arange(data.n_classes[0])[:, None]
    return np.where(is_of_kind.any(axis=1), _draws(chunk, seed)[is_of_kind.argmax(axis=1)], np.nan)


def _take_side(
    chunk: Chunk, is_held_side: bool, fraction: float, seed: int, spared: Floats
) -> Dataset | None:
    data: Dataset = chunk.rows
    draws = _draws(chunk, seed)
    is_held = (draws < fraction) & ~np.isin(draws, spared)
    rows = np.flatnonzero(is_held == is_held_side)
    if len(rows) == 0:
        return None
    # `take` would scale the weights by this partition's mean.
    return replace(data.take(rows), weight=None if data.weight is None else data.weight[rows])
