"""Predicts each training row with the trees that did not see it."""

from collections.abc import Iterator

import numpy as np

from .._input.dataset import Dataset
from .._members.tally import Ballot, MeanTally
from .._model.model import Model
from .._utils.types import Ints
from .batch import Batch, fingerprint_of


def tally_out_of_bag(
    model: Model,
    batches: list[Batch],
    data: Dataset,
    rows: Ints | None,
    n_threads: int,
) -> Iterator[MeanTally]:
    """The mean leaf vectors of some rows or of all, after each tree."""
    table = data.table if rows is None else data.table.take(rows)
    place = np.full(len(data), -1)
    place[slice(None) if rows is None else rows] = np.arange(table.n_rows)
    outputs = model.outputs_by_tree(table.view(), n_threads)
    tally, fingerprint = MeanTally((table.n_rows, len(model.baseline))), fingerprint_of(data)
    for batch in batches:
        for tree in batch.trees:
            values = next(outputs)
            # Nothing tells which of these rows a tree saw if it was grown on another table.
            if batch.fingerprint == fingerprint:
                left_out = place[batch.sampler.out_of_bag(batch.counts(tree))]
                left_out = left_out[left_out >= 0]
                tally.add(Ballot(values[left_out], rows=left_out))
            yield tally
