"""A worker's side of a run: its rows, binned, and their scores."""

from dataclasses import dataclass

import numpy as np

from .._boosting.binned_rows import BinnedRows
from .._boosting.scores import Sample, Scores, Total
from .._core.binning.binned import DenseMatrix
from .._core.binning.stacked import StackedColumns
from .._core.boosting.gradients import Gradients, measure
from .._core.boosting.sharing import sum_pairs
from .._core.draws import uniform_draws
from .._input.dataset import Dataset
from .._input.layout import Layout
from .._input.table import Table
from .._model.model import Model
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Objective, Rows
from ._crew import Piece
from ._sums import weights_on_grid


@dataclass(frozen=True)
class Briefing:
    """What is the same for all workers."""

    objective: Objective
    baseline: Floats
    earlier: Model | None
    layout: Layout
    cuts: list[Floats]
    n_rows: int
    max_parts: int


class Share:
    """It takes the pieces out of their lists, so that the raw rows go once they are binned.

    Training tables come in the layout already. Either list may be empty.
    """

    def __init__(
        self, train: list[Piece], validation: list[Piece], briefing: Briefing, n_threads: int
    ) -> None:
        self._briefing, self._n_threads = briefing, n_threads
        self._stretches = [(piece.first_row, len(piece.rows)) for piece in train]
        layout, earlier = briefing.layout, briefing.earlier
        matrix = self._bin([piece.rows.table for piece in train])
        held_out = self._bin([layout.of_new_rows(piece.rows.table) for piece in validation])
        self._scores = Scores(
            briefing.objective,
            self._take_rows(train, earlier and layout.as_trained(earlier)),
            self._take_rows(validation, earlier),
            self._n_threads,
        )
        self._rows = BinnedRows(matrix, held_out, briefing.max_parts, self._n_threads)
        self._pairs, weight = self._scores.pairs, self._scores.train.weight
        self._exact_weight = None if weight is None else weights_on_grid(weight, briefing.n_rows)

    def draw_sample(self, fraction: float, key: int) -> Total:
        draws = [uniform_draws(key, *stretch) < fraction for stretch in self._stretches]
        is_drawn = np.concatenate([np.empty(0, bool), *draws])
        sides = (np.flatnonzero(side).astype(np.uint32) for side in (is_drawn, ~is_drawn))
        return self._scores.use_sample(Sample(*sides))

    def evaluate(self) -> tuple[Total, Total, Total]:
        return self._scores.evaluate()

    def validate(self) -> Total:
        return self._scores.validate()

    def measure(self) -> Floats:
        """For each output, in the rows in bag."""
        rows = self._scores.sample.in_bag
        return np.array([measure(pairs, rows, self._n_threads) for pairs in self._scores.pairs])

    def project(self, direction: Floats, renew: bool) -> Floats:
        """Make the one output that a shared tree is grown on, and measure it."""
        self._pairs = self._scores.along(direction, renew)[None]
        return measure(self._pairs[0], self._scores.sample.in_bag, self._n_threads)

    def sum_pairs(self, scale: float) -> Ints:
        return sum_pairs(self._rows.builder.partition, self._scores.pairs, scale, self._n_threads)

    def start_tree(self, output: int, sizes: Floats) -> None:
        pairs, rows = self._pairs[output], self._scores.sample.in_bag
        self._rows.builder.start_tree(Gradients(pairs, rows, self._n_threads, sizes))

    def histograms(self, rules: Array, parts: list[int]) -> Ints:
        return self._rows.builder.histograms(rules, parts).view(np.int64)

    def divide(self, rules: Array) -> None:
        self._rows.builder.partition.divide(rules)

    def weigh_parts(self) -> Floats | float:
        if self._exact_weight is None:
            return 0.0  # in a weighted fit, this worker has no training rows
        return self._rows.builder.partition.sum_by_leaf(self._exact_weight)

    def add_tree(self, output: int, rules: Array, values: Floats, leaf_of_part: Ints) -> None:
        self._rows.add_tree(self._scores, output, rules, values, values[leaf_of_part])

    def _bin(self, tables: list[Table]) -> DenseMatrix:
        layout = self._briefing.layout
        columns = StackedColumns([table.view() for table in tables], layout.width)
        return DenseMatrix(layout.bins(self._briefing.cuts), columns, self._n_threads)

    def _take_rows(self, pieces: list[Piece], earlier: Model | None) -> Rows:
        baseline = self._briefing.baseline[:, None]
        targets, raw, weights = [baseline[:, :0]], [baseline[:, :0]], []
        while pieces:
            data: Dataset = pieces.pop(0).rows
            targets.append(data.as_quantities())
            raw.append(baseline.repeat(len(data), axis=1))
            if earlier is not None:
                earlier.add_scores(data.table.view(), raw[-1], self._n_threads)
            if data.weight is not None:
                weights.append(data.weight)
        return Rows(np.hstack(targets), np.hstack(raw), np.hstack(weights) if weights else None)
