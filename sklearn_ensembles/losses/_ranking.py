"""Learning to rank: the losses, and the NDCG. doc/reference/boosting.md gives the formulas."""

from typing import NamedTuple, Self

import numpy as np

from .._core.boosting.ranking import QueryLoss, discounted_gains
from .._core.draws import sample_rows
from .._core.types import Floats, Ints, sum_by
from ._objective import Objective, Rows


class Queries(NamedTuple):
    of_row: Ints  # numbered from 0, with none left out
    order: Ints  # the rows, query by query
    starts: Ints  # of each query in that order, and the end

    @classmethod
    def of(cls, labels: Ints) -> Self:
        sizes = np.bincount(labels)
        of_row = ((sizes > 0).cumsum() - 1)[labels]
        return cls(of_row, of_row.argsort(kind="stable"), np.append(0, sizes[sizes > 0].cumsum()))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def total(self, values: Floats) -> Floats:
        return sum_by(self.of_row, values)

    def fractions(self, values: Floats) -> Floats:
        """Each value as a fraction of its query's total, or 0 if the total is 0."""
        return values / np.maximum(self.total(values), 1e-300)[self.of_row]

    def dcg(self, gain: Floats, scores: Floats) -> Floats:
        return discounted_gains(self.order, self.starts, gain, scores)


class GradeLoss(Objective):
    """Least squares on the relevance, with a free intercept for each query."""

    name = "squared_error"
    side_columns = ("queries",)
    _queries: Queries
    _loss: QueryLoss

    def for_rows(self, rows: Rows) -> Self:
        own, queries = super().for_rows(rows), Queries.of(rows.side_columns["queries"])
        weight = np.ones(len(rows.y[0])) if rows.weight is None else rows.weight
        query_weight, *columns = self._prepare(queries, rows.y[0], weight)
        # Then the hessians have mean 1, which the default penalty expects.
        query_weight *= len(weight) / (query_weight.sum() or 1)
        own._queries = queries
        own._loss = QueryLoss(*queries[1:], query_weight, queries.fractions(weight), *columns)
        return own

    def draw_sample(self, n_rows: int, fraction: float, seed: int) -> tuple[Ints, Ints]:
        """Draws whole queries."""
        is_drawn = np.zeros(len(self._queries.sizes), bool)
        is_drawn[sample_rows(len(is_drawn), fraction, seed)[0]] = True
        rows, in_bag = np.arange(n_rows, dtype=np.uint32), is_drawn[self._queries.of_row]
        return rows[in_bag], rows[~in_bag]

    def evaluate(
        self, rows: Rows, losses: Floats, gradient_pairs: Floats | None, n_threads: int
    ) -> None:
        pairs = None if gradient_pairs is None else gradient_pairs[0]
        self._loss.evaluate(rows.raw[0], losses, pairs, n_threads)

    def baseline(self, y: Floats, weight: Floats | None) -> Floats:
        return np.zeros(1)

    def _prepare(self, queries: Queries, relevance: Floats, weight: Floats) -> list[Floats]:
        """A long query says more than a short one, but counts no more in the NDCG."""
        return [queries.total(weight) / np.sqrt(queries.sizes), relevance]


class ClickLoss(GradeLoss):
    """A softmax over each query, for rows that are relevant or not."""

    name = "softmax"
    max_step = 3.0

    def _prepare(self, queries: Queries, relevance: Floats, weight: Floats) -> list[Floats]:
        """As in the NDCG, a row counts by its gain over the best that its query allows."""
        gain = gains_of(relevance)
        chance = queries.fractions(weight * gain)
        target = np.log(np.where(chance > 0, chance / queries.fractions(weight), 1))
        best = np.maximum(queries.dcg(gain, gain), 1e-300)
        return [queries.total(weight * gain) / best, target, chance]


def ranking_loss(relevance: Floats, earlier: str | None = None) -> GradeLoss:
    """A warm start keeps the loss of this name, since the scores of the two differ in scale."""
    if earlier is not None:
        return {loss.name: loss for loss in (GradeLoss, ClickLoss)}[earlier]()
    return GradeLoss() if np.ptp(relevance[relevance > 0]) else ClickLoss()


def gains_of(relevance: Floats) -> Floats:
    return np.exp2(relevance) - 1


def mean_ndcg(relevance: Floats, scores: Floats, labels: Ints, weight: Floats | None) -> float:
    """The mean over queries with two or more rows and a relevant one, by their mean weight."""
    if weight is not None:
        rows = weight > 0
        relevance, scores, labels = relevance[rows], scores[rows], labels[rows]
        weight = weight[rows]
    queries, gain = Queries.of(labels), gains_of(relevance)
    best = queries.dcg(gain, gain)
    if not (counts := (best > 0) & (queries.sizes > 1)).any():
        raise ValueError(
            "The NDCG needs a query that has at least two rows, one of them relevant, but groups "
            "has no such query. Pass all rows of each query."
        )
    by_query = None if weight is None else (queries.total(weight) / queries.sizes)[counts]
    return float(np.average(queries.dcg(gain, scores)[counts] / best[counts], weights=by_query))
