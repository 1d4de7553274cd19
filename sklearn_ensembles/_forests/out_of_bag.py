"""Predicts each training row with the trees that did not see it."""

from collections.abc import Iterator

import numpy as np

from .._input.dataset import Dataset
from .._members.tally import Ballot, MeanTally
from .._model.model import Model
from .batch import Batch, fingerprint_of


def tally_out_of_bag(
    model: Model,
    batches: list[Batch],
    data: Dataset,
    stride: int,
    n_threads: int,
) -> Iterator[MeanTally]:
    """The mean leaf vectors of every `stride`-th row, after each tree."""
    table = data.table if stride == 1 else data.table.take(np.arange(0, len(data), stride))
    outputs = model.outputs_by_tree(table.view(), n_threads)
    tally, fingerprint = MeanTally((table.n_rows, len(model.baseline))), fingerprint_of(data)
    for batch in batches:
        for tree in batch.trees:
            values = next(outputs)
            # Nothing tells which of these rows a tree saw if it was grown on another table.
            if batch.fingerprint == fingerprint:
                rows = batch.sampler.out_of_bag(batch.counts(tree))
                rows = rows[rows % stride == 0] // stride
                tally.add(Ballot(values[rows], rows=rows))
            yield tally
