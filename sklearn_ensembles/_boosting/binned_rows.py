"""The binned rows of a run that one process holds."""

import numpy as np

from .._core.binning.binned import BinnedMatrix
from .._core.boosting.histogram import HistogramBuilder
from .._core.boosting.partition import Partition
from .._utils.types import Array, Floats
from .scores import Scores


class BinnedRows:
    def __init__(
        self, train: BinnedMatrix, validation: BinnedMatrix | None, max_parts: int, n_threads: int
    ) -> None:
        self.builder = HistogramBuilder(train, max_parts, n_threads)
        if validation is not None:
            self._held_out = Partition(validation, max_parts, n_threads)
            self._held_out_rows = np.arange(validation.n_rows, dtype=np.uint32)

    def add_tree(
        self, scores: Scores, output: int, rules: Array, by_leaf: Floats, by_part: Floats
    ) -> None:
        """Add its values to all raw scores. The rows in bag are in the builder's parts already."""
        outputs = slice(output, output + by_leaf.shape[1])
        partition, raw = self.builder.partition, scores.train.raw[outputs]
        partition.add_leaf_values(by_part, raw)
        if len(scores.sample.out_of_bag):
            partition.follow(scores.sample.out_of_bag, rules)
            partition.add_leaf_values(by_leaf, raw)
        if scores.validation is not None:
            self._held_out.follow(self._held_out_rows, rules)
            self._held_out.add_leaf_values(by_leaf, scores.validation.raw[outputs])
