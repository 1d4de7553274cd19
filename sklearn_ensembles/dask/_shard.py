"""A worker's rows, binned, with their scores."""

from dataclasses import dataclass, replace

import numpy as np

from .._boosting.booster import Total
from .._boosting.config import TreeBoostingConfig
from .._boosting.scores import Scores
from .._boosting.tree_booster import BinnedScores
from .._core.binning.binned import DenseMatrix
from .._core.binning.stacked import StackedColumns
from .._core.boosting.gradients import measure
from .._core.draws import uniform_draws
from .._core.types import Array, Floats, Ints
from .._data.dataset import Dataset
from .._data.features import Layout
from .._data.table import Table
from .._model.tree_sum import TreeSum
from ..losses._objective import Rows
from ._sums import weights_on_grid
from ._workers import Chunk


@dataclass(frozen=True)
class ShardConfig:
    """The settings that all workers share."""

    boosting: TreeBoostingConfig
    baseline: Floats
    earlier: TreeSum | None
    layout: Layout
    thresholds: list[Floats]
    n_rows: int
    max_parts: int


class Shard:
    """One worker's binned rows and their raw scores.

    It empties the lists of chunks, so that the raw rows are freed once they are binned. Training
    tables must already have their derived features. Either list may be empty.
    """

    def __init__(
        self, train: list[Chunk], validation: list[Chunk], config: ShardConfig, n_threads: int
    ) -> None:
        self._config, self._n_threads = config, n_threads
        boosting = replace(config.boosting, n_threads=n_threads)
        self._row_ranges = [(chunk.first_row, len(chunk.rows)) for chunk in train]
        numbers = [np.arange(first, first + n, dtype=np.uint32) for first, n in self._row_ranges]
        layout, earlier = config.layout, config.earlier
        matrix = self._bin([chunk.rows.table for chunk in train])
        held_out = self._bin([layout.of_new_rows(chunk.rows.table) for chunk in validation])
        self._scores = Scores(
            boosting,
            self._take_rows(train, earlier and earlier.as_trained(layout)),
            self._take_rows(validation, earlier),
        )
        sampler = boosting.make_sampler(
            config.n_rows, np.hstack([np.empty(0, np.uint32), *numbers])
        )
        self._rows = BinnedScores(
            self._scores, matrix, held_out, config.max_parts, sampler, n_threads
        )
        self._gradient_pairs: Floats = self._scores.gradient_pairs
        weight = self._scores.train.weight
        self._exact_weight = None if weight is None else weights_on_grid(weight, config.n_rows)
        self._predicted: list[Floats] = []  # before the first round, and after each

    def draw_sample(self, fraction: float, seed: int) -> Total:
        draws = [uniform_draws(seed, *rows) < fraction for rows in self._row_ranges]
        is_drawn = np.concatenate([np.empty(0, bool), *draws])
        sides = (np.flatnonzero(side).astype(np.uint32) for side in (is_drawn, ~is_drawn))
        return self._scores.use_sample(*sides)

    def evaluate(self) -> tuple[Total, Total, Total]:
        objective, train = self._scores.objective, self._scores.train
        if objective.calibrates_on == "training":
            self._predicted.append(self._total(objective.link.to_prediction(train.raw)))
        return self._scores.evaluate()

    def validate(self, by_output: bool) -> list[Total]:
        return self._scores.validate(by_output)

    def totals(self, n_rounds: int) -> Floats:
        """The totals of the targets, and of the predictions after `n_rounds` rounds."""
        totals = self._total(self._scores.train.y), self._predicted[n_rounds]
        return np.array(totals)

    def measure(self) -> Floats:
        """The sizes of the in-bag gradients of each output, which set the fixed-point scale."""
        rows = self._scores.in_bag
        return np.array(
            [
                measure(gradient_pairs, rows, self._n_threads)
                for gradient_pairs in self._scores.gradient_pairs
            ]
        )

    def project(self, direction: Floats, renew: bool) -> Floats:
        """Make the one output that a shared tree is grown on, and measure it."""
        self._gradient_pairs = self._scores.along(direction, renew)[None]
        return measure(self._gradient_pairs[0], self._scores.in_bag, self._n_threads)

    def sum_gradients(self, scale: float) -> Ints:
        return self._rows.sum_gradients(scale)

    def start_tree(self, output: int, seed: int, sizes: Floats) -> None:
        self._rows.start_tree(None, self._gradient_pairs[output], seed, sizes)

    def histograms(self, rules: Array, parts: list[int]) -> Ints:
        return self._rows.builder.histograms(rules, parts).view(np.int64)

    def follow(self, rules: Array) -> None:
        self._rows.leaves.follow(rules)

    def sum_all_rows(self) -> Ints:
        return self._rows.sum_all_rows()

    def leaf_weights(self) -> Floats | float:
        if self._exact_weight is None:
            return 0.0  # in a weighted fit, this worker has no training rows
        return self._rows.leaves.sum_by_leaf(self._exact_weight, self._scores.in_bag)

    def add_tree(self, output: int, rules: Array, values: Floats) -> None:
        self._rows.add_tree(output, rules, values)

    def _total(self, values: Floats) -> Floats:
        weight = self._scores.train.weight
        return (values if weight is None else values * weight).sum(axis=1)

    def _bin(self, tables: list[Table]) -> DenseMatrix:
        layout = self._config.layout
        columns = StackedColumns([table.view() for table in tables], layout.width)
        return DenseMatrix(layout.bins(self._config.thresholds), columns, self._n_threads)

    def _take_rows(self, chunks: list[Chunk], earlier: TreeSum | None) -> Rows:
        baseline = self._config.baseline[:, None]
        targets, raw, weights = [baseline[:, :0]], [baseline[:, :0]], []
        while chunks:
            data: Dataset = chunks.pop(0).rows
            targets.append(data.regression_targets())
            raw.append(baseline.repeat(len(data), axis=1))
            if earlier is not None:
                earlier.add_scores(data.table.view(), raw[-1], self._n_threads)
            if data.weight is not None:
                weights.append(data.weight)
        return Rows(np.hstack(targets), np.hstack(raw), np.hstack(weights) if weights else None)
