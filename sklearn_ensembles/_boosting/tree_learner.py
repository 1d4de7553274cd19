"""Boosting's step with our own trees as members."""

from typing import NamedTuple

import numpy as np

from .._core.binned import BinnedMatrix
from .._core.gradients import Gradients
from .._core.partition import Partition
from .._input.features import TrainingFeatures
from .._model.monotonic import make_monotonic
from .._model.pruning import prune_rules
from .._model.trees import Trees
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Leaves, Objective, Rows
from .rounds import Sample
from .tree_settings import TreeSettings


class GrownTree(NamedTuple):
    output: int
    rules: Array
    gain: Floats
    leaf_value: Floats
    leaf_weight: Floats | Ints
    leaf_rows: Ints


class TreeLearner:
    def __init__(
        self,
        settings: TreeSettings,
        objective: Objective,
        training: TrainingFeatures,
        train: Rows,
        validation: tuple[BinnedMatrix, Floats] | None,
        n_threads: int,
    ) -> None:
        self.settings, self.objective, self.training = settings, objective, training
        self.train, self.n_threads = train, n_threads
        self.grown: list[GrownTree] = []
        self._grower = settings.make_grower(training, n_threads)
        self._validation = None
        if validation is not None:
            matrix, raw = validation
            partition = Partition(matrix, settings.most_leaves(train.y.shape[1]), n_threads)
            self._validation = partition, np.arange(matrix.n_rows, dtype=np.uint32), raw

    def add_member(self, output: int, pairs: Floats, sample: Sample, key: int) -> None:
        partition, weight = self._grower.partition, self.train.weight
        rules, gain, steps, n_rows = self._grow(output, pairs, sample.in_bag, key)
        limit = self.objective.max_step
        values = self.settings.learning_rate * steps.clip(-limit, limit)
        leaf_weight = n_rows if weight is None else partition.sum_by_leaf(weight)
        self.grown.append(GrownTree(output, rules, gain, values, leaf_weight, n_rows))

        partition.add_leaf_values(values, self.train.raw[output])
        if len(sample.out_of_bag):
            partition.follow(sample.out_of_bag, rules)
            partition.add_leaf_values(values, self.train.raw[output])
        if self._validation is not None:
            partition, rows, raw = self._validation
            partition.follow(rows, rules)
            partition.add_leaf_values(values, raw[output])

    def trees(self, n_trees: int) -> Trees:
        """The first trees, with their bins turned back into values."""
        outputs, rule_lists, *others = zip(*self.grown[:n_trees], strict=True)
        rules = np.frombuffer(b"".join(rule_lists), rule_lists[0].dtype)
        gain, leaf_value, leaf_weight, leaf_rows = map(np.concatenate, others)
        return Trees.of_rules(
            rules,
            self.training.matrix.bins.threshold(rules["feature"], rules["last_left_bin"]),
            self.training.features,
            n_splits=np.array([len(one) for one in rule_lists]),
            tree_output=np.array(outputs),
            split_gain=gain,
            leaf_value=leaf_value[:, None],
            leaf_weight=leaf_weight,
            leaf_rows=leaf_rows,
            leaf_impurity=np.zeros(len(leaf_rows)),
        )

    def _grow(
        self, output: int, pairs: Floats, rows: Ints, key: int
    ) -> tuple[Array, Floats, Floats, Ints]:
        """The rules and gains of one tree, and the step and row count of each leaf."""
        settings, partition = self.settings, self._grower.partition
        # The grower limits a leaf's hessian. To limit its weight, that takes the hessian's place.
        limits_weight = settings.min_weight_fraction_leaf > 0
        original = pairs.copy() if limits_weight or settings.ccp_alpha else None
        if limits_weight:
            pairs[:, 1] = 1.0 if self.train.weight is None else self.train.weight

        rules, gain, steps, n_rows = self._grower.grow(Gradients(pairs, rows, self.n_threads), key)

        if settings.ccp_alpha:
            rules, pruning = prune_rules(rules, gain, settings.ccp_alpha * len(pairs))
            gain, n_rows = gain[pruning.is_kept], np.bincount(pruning.new_leaf, n_rows)
            partition.follow(rows, rules)
        if self.objective.needs_line_search:
            leaves = Leaves(
                partition.label_rows(),
                len(n_rows),
                output,
                settings.l1,
                settings.l2,
                self.n_threads,
            )
            steps = self._monotonic(rules, self.objective.line_search(self.train, leaves))
        elif original is not None:
            steps = self._monotonic(rules, self._newton_steps(original))
        return rules, gain, steps, n_rows

    def _newton_steps(self, pairs: Floats) -> Floats:
        gradient, hessian = map(self._grower.partition.sum_by_leaf, pairs.T)
        gradient -= gradient.clip(-self.settings.l1, self.settings.l1)
        return -gradient / np.maximum(hessian + self.settings.l2, 1e-150)

    def _monotonic(self, rules: Array, steps: Floats) -> Floats:
        directions = self.settings.directions[self.training.features.column[rules["feature"]]]
        return make_monotonic(rules["leaf"], directions, steps) if directions.any() else steps
