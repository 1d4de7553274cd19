"""Boosting's step with our own trees, and the binned rows of one process that it runs on.

A shared tree serves all classes at once (after SketchBoost: Iosipoi and Vakhrushev, 2022). It is
grown on the gradients along one random direction among the classes. Its leaves then get a Newton
step for every class, so that what one tree finds helps them all.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from .._core.binning.binned import BinnedMatrix, Bins
from .._core.boosting.gradients import Gradients
from .._core.boosting.histogram import HistogramBuilder
from .._core.boosting.partition import Partition
from .._core.boosting.sharing import sum_gradients
from .._core.draws import derive_seed
from .._core.types import Array, Floats, Ints
from .._data.binning import BinnedData
from .._data.dataset import Dataset, Signature, signature_of
from .._data.features import Features
from .._model.editing import make_monotonic, prune_rules
from .._model.model import Start
from .._model.tree_models import BoostedTrees
from .._model.tree_sum import TreeSum
from .._model.trees import Trees
from ..losses._objective import Leaves
from .booster import Booster, ScoredRows
from .config import Draws, TreeBoostingConfig
from .scores import Scores, find_start

# A leaf that is sure of a class takes small steps, instead of ever larger scores.
LEAST_HESSIAN = 1e-3


class Grown(NamedTuple):
    """What a grower returns."""

    rules: Array
    gain: Floats
    leaf_value: Floats
    leaf_rows: Ints


class TreeRows(ScoredRows, Protocol):
    """Binned rows, in this process or on a cluster."""

    n_rows: int
    features: Features
    bins: Bins

    def grow(self, output: int, seed: int) -> Grown:
        """A tree on the gradients of one raw score, which it may overwrite."""

    def grow_along(self, direction: Floats, renew: bool, seed: int) -> Grown:
        """A tree on the gradients along this direction. See `Scores.along`."""

    def sum_gradients(self, scale: float) -> Ints:
        """Of the last tree, in fixed point, with shape (n_scores, n_leaves, 2)."""

    def leaf_weights(self) -> Floats | None:
        """Of the last tree. None if the rows have no weights."""

    def add_tree(self, output: int, rules: Array, leaf_value: Floats) -> None: ...


class TreeBooster(Booster):
    config: TreeBoostingConfig
    rows: TreeRows

    def __init__(
        self,
        config: TreeBoostingConfig,
        rows: TreeRows,
        like: Signature,
        start: Start,
        earlier: BoostedTrees | None,
    ) -> None:
        super().__init__(config, rows, start, earlier)
        self._signature, self._earlier = signature_of(like), earlier
        self._n_shared = config.count_shared_trees(len(start.baseline))
        if earlier and (earlier.sum.trees.leaf_value.shape[1] > 1) != (self._n_shared > 0):
            raise ValueError(
                "warm_start cannot change shared_trees. Set warm_start=False to refit."
            )
        self.members_per_round = self._n_shared or len(start.baseline)
        self._directions = config.directions(self._signature["schema"], None)[rows.features.column]
        self._is_constrained = self._directions.any()
        self._trees: list[tuple[Any, ...]] = []

    @classmethod
    def local(
        cls,
        config: TreeBoostingConfig,
        train: Dataset,
        validation: Dataset | None,
        earlier: BoostedTrees | None = None,
    ) -> Self:
        start = find_start(config, train, earlier)
        return cls(
            config, LocalRows(config, start, train, validation, earlier), train, start, earlier
        )

    def add_member(self, number: int, seed: int) -> None:
        output = 0 if self._n_shared else number
        tree = self._grow_shared(number, seed) if self._n_shared else self.rows.grow(output, seed)
        values = self._shrunk(tree)
        weight: Array | None = self.rows.leaf_weights()
        weight = tree.leaf_rows if weight is None else weight
        self._trees.append((output, tree.rules, tree.gain, values, weight, tree.leaf_rows))
        self.rows.add_tree(output, tree.rules, values)

    def model(self, n_rounds: int) -> BoostedTrees:
        earlier, shrinkage = self._earlier, np.full(n_rounds, self.config.learning_rate, float)
        link = self.config.objective.link
        if earlier is None:
            width = self._signature["schema"].width
            trees = TreeSum.of(width, [self.first_rounds(n_rounds)], self.start.baseline)
            return BoostedTrees(
                **self._signature, link=link, sum=trees, init=self.start.init, shrinkage=shrinkage
            )
        trees = earlier.sum.extended([self.first_rounds(n_rounds)]) if n_rounds else earlier.sum
        shrinkage = np.append(earlier.shrinkage, shrinkage)
        return replace(earlier, link=link, sum=trees, shrinkage=shrinkage)

    def first_rounds(self, n_rounds: int) -> tuple[Features, Trees]:
        """With their bins turned back into values."""
        trees = self._trees[: n_rounds * self.members_per_round]
        outputs, rule_lists, *others = zip(*trees, strict=True)
        rules = np.frombuffer(b"".join(rule_lists), rule_lists[0].dtype)
        gain, leaf_value, leaf_weight, leaf_rows = map(np.concatenate, others)
        if not np.isfinite(leaf_value).all():
            raise ValueError("The leaf values are no longer finite. Lower learning_rate.")
        return self.rows.features, Trees.of_rules(
            rules,
            self.rows.bins.threshold(rules["feature"], rules["last_left_bin"]),
            self.rows.features,
            n_splits=np.array([len(one) for one in rule_lists]),
            tree_output=np.array(outputs),
            split_gain=gain,
            leaf_value=leaf_value,
            leaf_weight=leaf_weight,
            leaf_rows=leaf_rows,
            leaf_impurity=np.zeros(len(leaf_rows)),
        )

    def _grow_shared(self, number: int, seed: int) -> Grown:
        direction = draw_direction(seed, len(self.start.baseline))
        tree = self.rows.grow_along(direction, number > 0, seed)
        # A row's gradient and hessian are at most its weight, and the weights sum to the rows.
        scale = 2.0 ** (61 - self.rows.n_rows.bit_length())
        gradient, hessian = np.ascontiguousarray(self.rows.sum_gradients(scale).T) / scale
        return tree._replace(leaf_value=self.config.newton_steps(gradient, hessian, LEAST_HESSIAN))

    def _shrunk(self, tree: Grown) -> Floats:
        """Its leaf values as rows, within the constraints and the loss's limit."""
        values, limit = tree.leaf_value, self.config.objective.max_step
        if self._is_constrained:
            directions = self._directions[tree.rules["feature"]]
            values = make_monotonic(tree.rules["leaf"], directions, values)
        values = values.reshape(len(values), -1)
        return self.config.learning_rate * (
            values if limit == np.inf else values.clip(-limit, limit)
        )


def draw_direction(seed: int, n_classes: int) -> Floats:
    """Evenly spaced numbers in a random order, with sum 0 and length 1."""
    order = np.argsort([derive_seed(seed ^ 1, k) for k in range(n_classes)], kind="stable")
    direction = order - (n_classes - 1) / 2
    return direction / math.sqrt(n_classes * (n_classes**2 - 1) / 12)


class BinnedScores:
    """The binned rows that one process holds, beside their scores."""

    def __init__(
        self,
        scores: Scores,
        train: BinnedMatrix,
        validation: BinnedMatrix | None,
        max_parts: int,
        n_threads: int,
    ) -> None:
        self.scores, self.has_validation, self._n_threads = scores, scores.has_validation, n_threads
        self.draw_sample, self.evaluate = scores.draw_sample, scores.evaluate
        self.validate = scores.validate
        self.builder = HistogramBuilder(train, max_parts, n_threads)
        if validation is not None:
            self._held_out = Partition(validation, max_parts, n_threads)
            self._held_out_rows = np.arange(validation.n_rows, dtype=np.uint32)

    def sum_gradients(self, scale: float) -> Ints:
        return sum_gradients(
            self.builder.partition, self.scores.gradient_pairs, scale, self._n_threads
        )

    def add_tree(
        self, output: int, rules: Array, leaf_value: Floats, leaf_of_part: Ints | None = None
    ) -> None:
        """Add its values to all raw scores. The rows in bag are in the builder's parts already."""
        scores, outputs = self.scores, slice(output, output + leaf_value.shape[1])
        partition, raw = self.builder.partition, scores.train.raw[outputs]
        partition.add_leaf_values(
            leaf_value if leaf_of_part is None else leaf_value[leaf_of_part], raw
        )
        if len(scores.out_of_bag):
            partition.follow(scores.out_of_bag, rules)
            partition.add_leaf_values(leaf_value, raw)
        if scores.validation is not None:
            self._held_out.follow(self._held_out_rows, rules)
            self._held_out.add_leaf_values(leaf_value, scores.validation.raw[outputs])


class LocalRows(BinnedScores):
    """All rows, so leaves can also be pruned and set by a line search."""

    def __init__(
        self,
        config: TreeBoostingConfig,
        start: Start,
        train: Dataset,
        validation: Dataset | None,
        earlier: BoostedTrees | None,
    ) -> None:
        self._config, self.n_rows, n_threads = config, len(train), config.n_threads
        seed = derive_seed(config.seed, Draws.STATISTICS)
        # Only the bins stay, or each fold would hold on to its copy of X.
        binned = BinnedData(
            train,
            config.max_bins,
            seed,
            n_threads,
            coarsen_rare=True,
            least_effect=config.least_level_effect,
        )
        self.features, self.bins = binned.features, binned.matrix.bins
        held_out = None if validation is None else binned.bin_new_rows(validation.table)
        # After binning, so that their memory does not add to what that needs.
        scores = Scores.starting(config, start, train, validation)
        if earlier is not None:
            as_trained = earlier.sum.as_trained(binned.layout)
            as_trained.add_scores(binned.table.view(), scores.train.raw, n_threads)
            if validation is not None and scores.validation is not None:
                earlier.sum.add_scores(validation.table.view(), scores.validation.raw, n_threads)
        super().__init__(scores, binned.matrix, held_out, config.most_leaves(len(train)), n_threads)
        schema, column = train.table_schema, self.features.column
        self._grower = config.make_grower(self.builder, schema, column, len(train))

    def grow(self, output: int, seed: int) -> Grown:
        return self._grow(output, self.scores.gradient_pairs[output], seed)

    def grow_along(self, direction: Floats, renew: bool, seed: int) -> Grown:
        return self._grow(0, self.scores.along(direction, renew), seed)

    def leaf_weights(self) -> Floats | None:
        weight = self.scores.train.weight
        return None if weight is None else self.builder.partition.sum_by_leaf(weight)

    def _grow(self, output: int, gradient_pairs: Floats, seed: int) -> Grown:
        config, partition, train = self._config, self.builder.partition, self.scores.train
        # The grower limits a leaf's hessian. To limit its weight, that takes the hessian's place.
        limits_weight = config.min_weight_fraction_leaf > 0
        original = gradient_pairs.copy() if limits_weight or config.ccp_alpha else None
        if limits_weight:
            gradient_pairs[:, 1] = 1.0 if train.weight is None else train.weight

        self.builder.start_tree(Gradients(gradient_pairs, self.scores.in_bag, config.n_threads))
        rules, gain, values, n_rows = self._grower.grow(seed)

        if config.ccp_alpha:
            rules, pruning = prune_rules(rules, gain, config.ccp_alpha * len(gradient_pairs))
            gain, n_rows = gain[pruning.is_kept], np.bincount(pruning.new_leaf, n_rows)
            partition.follow(self.scores.in_bag, rules)
        if original is not None:
            gradient, hessian = map(partition.sum_by_leaf, original.T)
            values = config.newton_steps(gradient, hessian, 1e-150)
        objective = self.scores.objective
        if objective.needs_line_search or objective.may_overshoot:
            penalties = config.l1_regularization, config.l2_regularization
            leaves = Leaves(
                partition.label_rows(), len(n_rows), output, *penalties, config.n_threads
            )
            if objective.needs_line_search:
                values = objective.line_search(train, leaves)
            else:
                values = objective.guarded(train, leaves, values, config.learning_rate)
        return Grown(rules, gain, values, n_rows)
