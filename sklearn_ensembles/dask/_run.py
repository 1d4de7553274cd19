"""The client's side of a run: the local loop and grower, with the rows behind a crew."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._boosting import sharing
from .._boosting.grown import GrownTree, GrownTrees
from .._boosting.run import Draws, Plan, RoundLosses, Run, Start
from .._boosting.scores import Total
from .._boosting.tree_settings import TreeSettings
from .._core.boosting.gradients import SUMS
from .._core.boosting.remote import RemoteSource
from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.layout import Layout, category_cuts
from .._model.model import Model
from .._utils.types import Array, Floats, Ints
from ._crew import Piece, Shelf
from ._edges import choose_all_cuts
from ._reading import TRAIN, VALIDATION
from ._share import Briefing, Share
from ._spread import Spread
from ._statistics import ByCell, derive_features, derived_values

# Nodes that are expanded per round trip. Some of them are never split, and that work is lost.
NODES_AHEAD = 16
# The client holds a reply from every worker at once.
MOST_BYTES_PER_TRIP = 2**28


class ClusterRun(Run):
    def __init__(
        self,
        plan: Plan,
        settings: TreeSettings,
        train: Spread,
        has_validation: bool,
        start: Start,
        earlier: Model | None,
    ) -> None:
        self.plan, self.start, self.has_validation = plan, start, has_validation
        self.history: list[RoundLosses] = []
        self._crew, n_rows = train.crew, train.n_rows
        self._scale = sharing.scale_for(n_rows)
        layout, cuts = _lay_out(train, settings, derive_key(plan.key, Draws.STATISTICS))
        self._is_weighted = any(train.collect(_has_weights).values())
        briefing = Briefing(
            plan.objective,
            start.baseline,
            earlier and replace(earlier),  # without the engines that it has made
            layout,
            cuts,
            n_rows,
            2 * settings.most_leaves(n_rows),
        )
        self._crew.ask(_open_share, briefing)

        features, bins = layout.features, layout.bins(cuts)
        self._source = RemoteSource(bins, self._fetch, MOST_BYTES_PER_TRIP // len(self._crew))
        self._grower = settings.make_grower(self._source, features.column, n_rows, 1, NODES_AHEAD)
        self.grown = GrownTrees(plan, settings, features, bins, len(start.baseline))

    def rounds(self) -> Iterator[RoundLosses]:
        """Their losses are remembered, for the case that a worker is lost."""
        for losses in super().rounds():
            self.history.append(losses)
            yield losses

    def draw_sample(self, key: int) -> Total:
        total = self._add_and_measure(Share.draw_sample, self.plan.subsample, key)
        if self._sizes[0, 2] == 0:
            raise ValueError(f"subsample={self.plan.subsample} left a round no rows. Raise it.")
        return Total(*total)

    def add_member(self, number: int, key: int) -> None:
        is_shared = self.plan.n_shared_trees > 0
        if is_shared:
            direction = sharing.draw_direction(key, len(self.start.baseline))
            output, sizes = 0, self._add(Share.project, direction, number > 0)
        else:
            output, sizes = number, self._sizes[number]
        self._post(Share.start_tree, output, sizes)
        self._source.start_tree(sizes)
        rules, gain, steps, n_rows = self._grower.grow(key)
        leaf_of_part = self._grower.leaves_of_parts()
        self._post(Share.divide, self._source.take_rules())
        if is_shared:
            steps = self._shared_steps(leaf_of_part, len(n_rows))
        values = self.grown.leaf_values(rules, steps)
        leaf_weight = n_rows
        if self._is_weighted:
            leaf_weight = np.bincount(leaf_of_part, self._add(Share.weigh_parts))
        self.grown.append(GrownTree(output, rules, gain, values, leaf_weight, n_rows))
        self._post(Share.add_tree, output, rules, values, leaf_of_part)

    def evaluate(self) -> tuple[Total, Total, Total]:
        in_bag, out_of_bag, validation = map(Total._make, self._add_and_measure(Share.evaluate))
        return in_bag, out_of_bag, validation

    def validate(self) -> Total:
        return Total(*np.sum(self._crew.ask(_on_share, Share.validate), axis=0))

    def _shared_steps(self, leaf_of_part: Ints, n_leaves: int) -> Floats:
        by_part = self._add(Share.sum_pairs, self._scale)
        sums = np.zeros((len(by_part), n_leaves, 2), np.int64)
        np.add.at(sums.swapaxes(0, 1), leaf_of_part, by_part.swapaxes(0, 1))
        return sharing.newton_steps(sums, self._scale, self.grown.settings)

    def _fetch(self, rules: Array, parts: list[int]) -> Array:
        return self._add(Share.histograms, rules, parts).view(SUMS)

    def _post(self, method: Callable[..., None], *arguments: Any) -> None:
        self._crew.post(_on_share, method, *arguments)

    def _add(self, method: Callable[..., Any], *arguments: Any) -> Array:
        first, *others = self._crew.ask(_on_share, method, *arguments)
        return sum(others, first)

    def _add_and_measure(self, method: Callable[..., Any], *arguments: Any) -> Floats:
        """For steps that change the gradients in bag. Their sizes come back in the same trip."""
        totals, sizes = zip(*self._crew.ask(_measure_after, method, *arguments), strict=True)
        self._sizes = np.sum(sizes, axis=0)
        return np.sum(totals, axis=0)


def _lay_out(train: Spread, settings: TreeSettings, key: int) -> tuple[Layout, list[Floats]]:
    """Derive the features, put the training tables in their layout, and choose their cuts."""
    schema, n_classes = settings.schema, settings.n_classes
    features, by_cell = derive_features(train, schema, n_classes[0] if n_classes else None, key)
    if by_cell:
        train = train.transform(_with_derived, by_cell, key)
    layout, n_levels = Layout(features, schema.width), schema.n_levels
    numeric = layout.source[~features.is_categorical].tolist()
    cuts = choose_all_cuts(train, numeric, settings["max_bins"])
    return layout, [cuts[j] if j in cuts else category_cuts(n_levels[j]) for j in layout.source]


def _with_derived(piece: Piece, by_cell: list[ByCell], key: int) -> Dataset:
    table = piece.rows.table.followed_by(derived_values(piece, by_cell, key))
    return replace(piece.rows, table=table)


def _has_weights(piece: Piece) -> bool:
    return piece.rows.weight is not None


def _open_share(shelf: Shelf, briefing: Briefing) -> None:
    shelf["share"] = Share(shelf[TRAIN], shelf.get(VALIDATION, []), briefing, shelf["n_threads"])


def _on_share(shelf: Shelf, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(shelf["share"], *arguments)


def _measure_after(shelf: Shelf, method: Callable[..., Any], *arguments: Any) -> tuple[Any, Floats]:
    return method(shelf["share"], *arguments), shelf["share"].measure()
