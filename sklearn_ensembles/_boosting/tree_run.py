"""Boosting's step with our own trees as members."""

import numpy as np

from .._core.boosting.gradients import Gradients
from .._core.boosting.sharing import sum_pairs
from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._model.model import Model
from .._model.pruning import prune_rules
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Leaves
from . import sharing
from .binned_rows import BinnedRows
from .grown import GrownTree, GrownTrees
from .run import Draws, LocalRun, Plan, Start
from .tree_settings import TreeSettings


class TreeRun(LocalRun):
    def __init__(
        self,
        plan: Plan,
        settings: TreeSettings,
        train: Dataset,
        validation: Dataset | None,
        start: Start | None = None,
        earlier: Model | None = None,
    ) -> None:
        super().__init__(plan, train, validation, start)
        self.settings, n_threads = settings, plan.n_threads
        key = derive_key(plan.key, Draws.STATISTICS)
        training = TrainingFeatures(
            train, settings.schema.n_levels, settings["max_bins"], key, n_threads, coarsen_rare=True
        )
        # Only the bins stay, or each fold would hold on to its copy of X.
        features, matrix = training.features, training.matrix
        held_out = None if validation is None else training.bin_new_rows(validation.table)
        self._rows = BinnedRows(matrix, held_out, settings.most_leaves(len(train)), n_threads)
        self._grower = settings.make_grower(
            self._rows.builder, features.column, len(train), n_threads
        )
        self.grown = GrownTrees(plan, settings, features, matrix.bins, len(self.train.y))
        if earlier is not None:
            as_trained = training.as_trained(earlier)
            as_trained.add_scores(training.table.view(), self.train.raw, n_threads)
            if validation is not None and self.validation is not None:
                earlier.add_scores(validation.table.view(), self.validation.raw, n_threads)

    def add_member(self, number: int, key: int) -> None:
        scores, partition, weight = self.scores, self._rows.builder.partition, self.train.weight
        if self.plan.n_shared_trees:
            output, tree = 0, self._grow_shared(number, key)
        else:
            output, tree = number, self._grow(number, scores.pairs[number], key)
        rules, gain, steps, n_rows = tree
        values = self.grown.leaf_values(rules, steps)
        leaf_weight = n_rows if weight is None else partition.sum_by_leaf(weight)
        self.grown.append(GrownTree(output, rules, gain, values, leaf_weight, n_rows))
        self._rows.add_tree(scores, output, rules, by_leaf=values, by_part=values)

    def _grow_shared(self, number: int, key: int) -> tuple[Array, Floats, Floats, Ints]:
        n_classes, n_rows = self.train.y.shape
        pairs = self.scores.along(sharing.draw_direction(key, n_classes), renew=number > 0)
        rules, gain, _, leaf_rows = self._grow(0, pairs, key)
        scale, partition = sharing.scale_for(n_rows), self._rows.builder.partition
        sums = sum_pairs(partition, self.scores.pairs, scale, self.plan.n_threads)
        return rules, gain, sharing.newton_steps(sums, scale, self.settings), leaf_rows

    def _grow(self, output: int, pairs: Floats, key: int) -> tuple[Array, Floats, Floats, Ints]:
        """The rules and gains of one tree, and the step and row count of each leaf."""
        partition, objective = self._rows.builder.partition, self.plan.objective
        n_threads, rows = self.plan.n_threads, self.scores.sample.in_bag
        ccp_alpha = self.settings["ccp_alpha"]
        # The grower limits a leaf's hessian. To limit its weight, that takes the hessian's place.
        limits_weight = self.settings["min_weight_fraction_leaf"] > 0
        original = pairs.copy() if limits_weight or ccp_alpha else None
        if limits_weight:
            pairs[:, 1] = 1.0 if self.train.weight is None else self.train.weight

        self._rows.builder.start_tree(Gradients(pairs, rows, n_threads))
        rules, gain, steps, n_rows = self._grower.grow(key)

        if ccp_alpha:
            rules, pruning = prune_rules(rules, gain, ccp_alpha * len(pairs))
            gain, n_rows = gain[pruning.is_kept], np.bincount(pruning.new_leaf, n_rows)
            partition.follow(rows, rules)
        l1, l2 = self.settings.penalties
        if original is not None:
            gradient, hessian = map(partition.sum_by_leaf, original.T)
            steps = self.settings.newton_steps(gradient, hessian, 1e-150)
        if objective.needs_line_search or objective.may_overshoot:
            leaves = Leaves(partition.label_rows(), len(n_rows), output, l1, l2, n_threads)
            if objective.needs_line_search:
                steps = objective.line_search(self.train, leaves)
            else:
                steps = objective.guarded(self.train, leaves, steps, self.plan.learning_rate)
        return rules, gain, steps, n_rows
