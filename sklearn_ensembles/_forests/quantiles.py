"""A forest's quantiles, from the training rows near a new row (after Meinshausen, 2006).

A leaf of a fully grown tree holds one or two similar rows, so its quantiles are far too narrow. The
out-of-bag rows therefore choose the size of the node that supplies the neighbours, choose between
the neighbours' targets and their residuals, and then correct the quantile levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from .._core.prediction.neighbours import neighbourhoods, quantile_ranks
from .._core.prediction.numbering import number_nodes
from .._core.types import Array, Floats, Ints
from .._model.trees import Trees
from .._runtime.records import Record, require

NODE_SIZES = (4, 16, 64, 256)
# Out-of-bag rows that compare the rules, and that correct the levels of the best.
MOST_COMPARED_ROWS, MOST_COVERAGE_ROWS = 1000, 5000
# The levels whose coverage is measured. They are closer together in the tails.
GRID = np.r_[0, ndtr(np.linspace(-3.5, 3.5, 57)), 1]
COMPARED_LEVELS = np.array([0.025, 0.1, 0.3, 0.5, 0.7, 0.9, 0.975])
# A rule is a last resort if its lowest and highest neighbours miss more rows than this.
MOST_UNCOVERED = 0.025


@dataclass(frozen=True, eq=False)
class QuantileRule(Record, saved_as="quantile_rule"):
    """For one output."""

    least_rows: int = 1  # in the node that a tree's neighbours come from
    # If given, quantiles are the prediction plus those of these out-of-bag errors.
    errors: Floats | None = None
    # Row 0 has the requested quantile levels, and row 1 the levels that give that coverage.
    levels: Floats = field(default_factory=lambda: np.array([[0.0, 1.0], [0.0, 1.0]]))

    def check(self) -> None:
        are_levels = self.levels.shape[0] == 2 and (np.diff(self.levels) >= 0).all()
        require(self.least_rows >= 1 and are_levels, "its rule for quantiles is invalid")


class InBagRows(NamedTuple):
    """The rows in each tree's sample, in the order that the kernels need."""

    row: Ints  # among the stored targets
    weight: Floats
    leaf_start: Ints
    leaf_size: Ints

    @classmethod
    def of(cls, trees: Trees, samples: Sequence[tuple[Ints, Floats, Ints]]) -> Self:
        """From each tree's rows, their weights and their leaves."""
        node, first_leaf = number_nodes(trees.tree_start, trees.split_leaf)[2], trees.leaf_start
        rows, weights, starts, sizes, n_before = [], [], [], [], 0
        for tree, (row, weight, leaf) in enumerate(samples):
            own = node[first_leaf[tree] : first_leaf[tree + 1]]
            order = np.argsort(reached := own[leaf], kind="stable")
            by_node = np.bincount(reached, minlength=2 * len(own))
            is_sound = len(row) == len(leaf) and by_node[own].all()
            require(is_sound, "its stored leaves do not match its trees")
            rows.append(row[order].astype(np.int32))
            weights.append(weight[order])
            starts.append(n_before + (by_node.cumsum() - by_node)[own])
            sizes.append(by_node[own])
            n_before += len(row)
        return cls(np.hstack(rows), np.hstack(weights), np.hstack(starts), np.hstack(sizes))


class QuantileReader:
    """Applies one rule to one output, whose stored targets are `y`."""

    def __init__(self, trees: Trees, in_bag: InBagRows, y: Floats, rule: QuantileRule) -> None:
        self.rule, self._range, self._weight = rule, (y.min(), y.max()), in_bag.weight
        # Errors are kept only if every fit had the same rows.
        values = y if rule.errors is None else np.resize(rule.errors, len(y))
        self._ascending, rank = np.unique_inverse(values)
        self._rank = rank.astype(np.int32)[in_bag.row]
        self._stretches = neighbourhoods(
            trees.tree_start, trees.split_leaf, *in_bag[2:], rule.least_rows
        )

    def read(self, leaves: Ints, means: Floats, levels: Floats, n_threads: int) -> Floats:
        """With shape (n_rows, n_levels), from each row's leaves and the forest's prediction."""
        ascending, place = np.unique_inverse(np.interp(levels, *self.rule.levels))
        neighbours = self._stretches, self._rank, self._weight, len(self._ascending)
        found = self._ascending[quantile_ranks(leaves, *neighbours, ascending, n_threads)[:, place]]
        return found if self.rule.errors is None else (found + means[:, None]).clip(*self._range)


class OutOfBag(NamedTuple):
    """Training rows in random order, with their out-of-bag leaves and predictions."""

    leaves: Ints  # -1 in the other trees
    means: Floats
    y: Floats
    weight: Floats

    def first(self, n_rows: int) -> "OutOfBag":
        rows = slice(n_rows)
        return OutOfBag(self.leaves[rows], self.means[rows], self.y[rows], self.weight[rows])


def choose_rule(
    trees: Trees,
    in_bag: InBagRows,
    y: Floats,
    errors: Floats | None,
    rows: OutOfBag,
    n_threads: int,
) -> QuantileRule:
    """The rule with the lowest pinball loss after its quantile levels are corrected."""

    def on_grid(rule: QuantileRule, rows: OutOfBag) -> Floats:
        reader = QuantileReader(trees, in_bag, y, rule)
        return reader.read(rows.leaves, rows.means, GRID, n_threads)

    def sort_key(rule: QuantileRule) -> tuple[float, float]:
        found = on_grid(rule, few := rows.first(MOST_COMPARED_ROWS))
        levels = np.interp(COMPARED_LEVELS, *_corrected_levels(found, few))
        misses = few.y[:, None] - found[:, abs(GRID - levels[:, None]).argmin(axis=1)]
        losses = np.maximum(COMPARED_LEVELS * misses, (COMPARED_LEVELS - 1) * misses)
        uncovered = np.average((few.y < found[:, 0]) | (few.y > found[:, -1]), weights=few.weight)
        return max(uncovered, MOST_UNCOVERED), np.average(losses.sum(axis=1), weights=few.weight)

    rules = [QuantileRule(size) for size in (1, *NODE_SIZES)]
    rules += [QuantileRule(size, errors) for size in NODE_SIZES if errors is not None]
    best = min(rules, key=sort_key)
    return QuantileRule(best.least_rows, best.errors, _corrected_levels(on_grid(best, rows), rows))


def _corrected_levels(on_grid: Floats, rows: OutOfBag) -> Floats:
    """Move each quantile level just far enough to reach its coverage; ties count either way."""

    def level_at(is_covered: Array) -> Floats:
        # A trace of the level itself makes the coverage rise strictly, so that it has an inverse.
        coverage: Floats = np.average(is_covered, axis=0, weights=rows.weight)
        return np.asarray(np.interp(GRID, coverage + 1e-9 * (GRID - coverage), GRID))

    y = rows.y[:, None]
    return np.array([GRID, GRID.clip(level_at(y <= on_grid), level_at(y < on_grid))])
