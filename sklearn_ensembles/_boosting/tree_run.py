"""Boosting's step with our own trees as members."""

from typing import NamedTuple

import numpy as np

from .._core.draws import derive_key
from .._core.gradients import Gradients
from .._core.histogram import HistogramBuilder
from .._core.partition import Partition
from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._model.features import Features
from .._model.model import Model
from .._model.monotonic import make_monotonic
from .._model.pruning import prune_rules
from .._model.trees import Trees
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Leaves
from .run import Draws, Plan, Run, Sample, Start
from .tree_settings import TreeSettings


class GrownTree(NamedTuple):
    output: int
    rules: Array
    gain: Floats
    leaf_value: Floats
    leaf_weight: Floats | Ints
    leaf_rows: Ints


class TreeRun(Run):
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
        self._features, self._bins = training.features, training.matrix.bins
        self._rows = HistogramBuilder(training.matrix, settings.most_leaves(len(train)), n_threads)
        self._grower = settings.make_grower(
            self._rows, self._features.column, len(train), n_threads
        )
        self._directions = settings.directions()[training.features.column]
        self._is_constrained = self._directions.any()
        self._grown: list[GrownTree] = []
        if earlier is not None:
            as_trained = training.as_trained(earlier)
            as_trained.add_scores(training.table.view(), self.train.raw, n_threads)
        if validation is not None and self.validation is not None:
            matrix = training.bin_new_rows(validation.table)
            self._held_out = Partition(matrix, settings.most_leaves(len(train)), n_threads)
            self._held_out_rows = np.arange(len(validation), dtype=np.uint32)
            if earlier is not None:
                earlier.add_scores(validation.table.view(), self.validation.raw, n_threads)

    def add_member(self, output: int, pairs: Floats, sample: Sample, key: int) -> None:
        partition, weight = self._rows.partition, self.train.weight
        rules, gain, steps, n_rows = self._grow(output, pairs, sample.in_bag, key)
        limit = self.plan.objective.max_step
        values = self.plan.learning_rate * (steps if limit == np.inf else steps.clip(-limit, limit))
        leaf_weight = n_rows if weight is None else partition.sum_by_leaf(weight)
        self._grown.append(GrownTree(output, rules, gain, values, leaf_weight, n_rows))

        partition.add_leaf_values(values, self.train.raw[output])
        if len(sample.out_of_bag):
            partition.follow(sample.out_of_bag, rules)
            partition.add_leaf_values(values, self.train.raw[output])
        if self.validation is not None:
            self._held_out.follow(self._held_out_rows, rules)
            self._held_out.add_leaf_values(values, self.validation.raw[output])

    def trees(self, n_rounds: int) -> tuple[Features, Trees]:
        """Those of the first new rounds, with their bins turned back into values."""
        outputs, rule_lists, *others = zip(
            *self._grown[: n_rounds * len(self.train.y)], strict=True
        )
        rules = np.frombuffer(b"".join(rule_lists), rule_lists[0].dtype)
        gain, leaf_value, leaf_weight, leaf_rows = map(np.concatenate, others)
        if not np.isfinite(leaf_value).all():
            raise ValueError("The steps are no longer finite. Lower learning_rate.")
        return self._features, Trees.of_rules(
            rules,
            self._bins.threshold(rules["feature"], rules["last_left_bin"]),
            self._features,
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
        partition, objective = self._rows.partition, self.plan.objective
        n_threads = self.plan.n_threads
        ccp_alpha = self.settings["ccp_alpha"]
        # The grower limits a leaf's hessian. To limit its weight, that takes the hessian's place.
        limits_weight = self.settings["min_weight_fraction_leaf"] > 0
        original = pairs.copy() if limits_weight or ccp_alpha else None
        if limits_weight:
            pairs[:, 1] = 1.0 if self.train.weight is None else self.train.weight

        self._rows.start_tree(Gradients(pairs, rows, n_threads))
        rules, gain, steps, n_rows = self._grower.grow(key)

        if ccp_alpha:
            rules, pruning = prune_rules(rules, gain, ccp_alpha * len(pairs))
            gain, n_rows = gain[pruning.is_kept], np.bincount(pruning.new_leaf, n_rows)
            partition.follow(rows, rules)
        l1, l2 = self.settings["l1_regularization"], self.settings["l2_regularization"]
        if original is not None:
            gradient, hessian = map(partition.sum_by_leaf, original.T)
            steps = (gradient.clip(-l1, l1) - gradient) / np.maximum(hessian + l2, 1e-150)
        if objective.needs_line_search or objective.may_overshoot:
            leaves = Leaves(partition.label_rows(), len(n_rows), output, l1, l2, n_threads)
            if objective.needs_line_search:
                steps = objective.line_search(self.train, leaves)
            else:
                steps = objective.guarded(self.train, leaves, steps, self.plan.learning_rate)
        if self._is_constrained:
            steps = make_monotonic(rules["leaf"], self._directions[rules["feature"]], steps)
        return rules, gain, steps, n_rows
