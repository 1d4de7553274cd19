"""Boosting's step with our own trees, and the binned rows of one process that it runs on.

A shared tree serves all classes at once (after SketchBoost: Iosipoi and Vakhrushev, 2022). It is
grown on the gradients along one random direction among the classes. Its leaves then get a Newton
step for every class, so that what one tree finds helps them all.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from .._core.binning.binned import BinnedMatrix, Bins
from .._core.boosting.gradients import Gradients, measure
from .._core.boosting.histogram import HistogramBuilder
from .._core.boosting.leaf_index import LeafIndex
from .._core.boosting.partition import Partition
from .._core.boosting.refitting import refit_tree
from .._core.boosting.sampling import Sampler
from .._core.boosting.sharing import sum_gradients
from .._core.draws import derive_seed
from .._core.types import Array, Floats, Ints
from .._data.binning import BinnedData
from .._data.dataset import Dataset, Signature
from .._data.features import Features
from .._model.editing import make_monotonic, prune_rules
from .._model.model import Start
from .._model.tree_models import BoostedTrees
from .._model.tree_sum import TreeSum
from .._model.trees import Trees
from ..losses._objective import Leaves, Rows
from .booster import Booster, ScoredRows
from .config import Draws, TreeBoostingConfig
from .scores import Scores, find_start, residuals_to_encode

# With this floor, a leaf that is already confident gets small values, not ever larger scores.
LEAST_HESSIAN = 1e-3


class GrownTree(NamedTuple):
    """A tree as the grower returns it, with bins in place of thresholds."""

    rules: Array
    gain: Floats
    leaf_value: Floats
    leaf_rows: Ints

    @property
    def has_ties(self) -> bool:
        return int(np.count_nonzero(self.gain)) < len(self.gain)

    def pruned(self, cost_per_leaf: float) -> "GrownTree":
        """A merged leaf takes the value of one of its parts, which is right if they tied."""
        rules, pruning = prune_rules(self.rules, self.gain, cost_per_leaf)
        values = self.leaf_value[np.unique(pruning.new_leaf, return_index=True)[1]]
        n_rows = np.bincount(pruning.new_leaf, self.leaf_rows)
        return GrownTree(rules, self.gain[pruning.is_kept], values, n_rows)


class TreeRows(ScoredRows, Protocol):
    """Binned rows, in this process or on a cluster."""

    n_rows: int
    features: Features
    bins: Bins

    def grow(self, output: int, seed: int) -> GrownTree:
        """A tree on the gradients of one raw score, which it may overwrite."""

    def grow_along(self, direction: Floats, renew: bool, seed: int) -> GrownTree:
        """A tree on the gradients along this direction. See `Scores.along`."""

    def sum_gradients(self, scale: float) -> Ints:
        """The last tree's sums by leaf, in fixed point, with shape (n_scores, n_leaves, 2)."""

    def leaf_weights(self) -> Floats | None:
        """The total weight in each leaf of the last tree. None if the rows have no weights."""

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
        super().__init__(config, rows, like, start, earlier)
        self._earlier = earlier
        self._directions = config.directions(self._signature["schema"], None)[rows.features.column]
        self._is_constrained = bool(self._directions.any())
        self._n_shared = config.count_shared_trees(len(start.baseline), self._is_constrained)
        self._stops_by_output &= not self._n_shared
        if earlier and (earlier.sum.trees.leaf_value.shape[1] > 1) != (self._n_shared > 0):
            raise ValueError(
                "warm_start cannot change shared_trees. Set warm_start=False to refit."
            )
        self.members_per_round = self._n_shared or len(start.baseline)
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

    @property
    def validation_raw(self) -> Floats:
        """The raw scores of the validation rows, which each round updates in place."""
        assert isinstance(self.rows, LocalRows)
        assert self.rows.scores.validation is not None
        return self.rows.scores.validation.raw

    def add_member(self, number: int, seed: int) -> None:
        output = 0 if self._n_shared else number
        tree = self._grow_shared(number, seed) if self._n_shared else self.rows.grow(output, seed)
        values = self._shrunk(tree)
        weight: Array | None = self.rows.leaf_weights()
        weight = tree.leaf_rows if weight is None else weight
        self._trees.append((output, tree.rules, tree.gain, values, weight, tree.leaf_rows))
        self.rows.add_tree(output, tree.rules, values)

    def model(self, n_rounds: int) -> BoostedTrees:
        earlier, shrinkage = self._earlier, self.config.rates(n_rounds)
        link = self.config.objective.link
        if earlier is None:
            width = self._signature["schema"].width
            trees = TreeSum.of(width, [self.first_rounds(n_rounds)], self.start.baseline)
            return BoostedTrees(
                **self._signature,
                link=link,
                sum=trees,
                init=self.start.init,
                shrinkage=shrinkage,
                offset=self.config.offset,
            )
        trees = earlier.sum.extended([self.first_rounds(n_rounds)]) if n_rounds else earlier.sum
        shrinkage = np.append(earlier.shrinkage, shrinkage)
        return replace(earlier, link=link, sum=trees, shrinkage=shrinkage)

    def refitted_rounds(self, n_rounds: int, rows: Rows) -> tuple[Features, Trees]:
        """The same splits, with the leaf values that boosting would give them on all rows.

        `rows` are the training rows and then the validation rows, with their first raw scores.
        """
        assert isinstance(self.rows, LocalRows)
        config, raw, values = self.config, rows.raw, []
        losses, pairs = np.empty(raw.shape[1]), np.empty((*raw.shape, 2))
        least_hessian = LEAST_HESSIAN if self._signature["classes_by_output"] else 1e-150
        limits = config.l1_regularization, config.l2_regularization, least_hessian
        objective, indices = config.objective, (self.rows.leaves, self.rows.held_out_leaves)
        for number in range(n_rounds * self.members_per_round):
            output, rules, *_ = self._trees[number]
            if output == 0:  # for each shared tree, or else once per round
                objective.evaluate(rows, losses, pairs, config.n_threads)
            own = slice(None) if self._n_shared else slice(output, output + 1)
            step = config.rate_of(number // self.members_per_round), *limits, objective.max_step
            values.append(refit_tree(*indices, rules, pairs[own], raw[own], step))
        features, trees = self.first_rounds(n_rounds)
        return features, replace(trees, leaf_value=np.ascontiguousarray(np.concatenate(values)))

    def first_rounds(self, n_rounds: int) -> tuple[Features, Trees]:
        """The trees of the first rounds, with their bins converted to thresholds."""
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

    def _grow_shared(self, number: int, seed: int) -> GrownTree:
        objective = self.config.objective
        direction = objective.draw_direction(seed, len(self.start.baseline))
        # A constraint holds for the raw scores only along a direction that raises them all.
        direction = abs(direction) if self._is_constrained else direction
        tree = self.rows.grow_along(direction, number > 0, seed)
        if objective.needs_line_search:  # which has set the leaves of every raw score
            return tree
        # A row's gradient and hessian are at most its weight, and the weights sum to the rows.
        scale = 2.0 ** (61 - self.rows.n_rows.bit_length())
        gradient, hessian = np.ascontiguousarray(self.rows.sum_gradients(scale).T) / scale
        return tree._replace(leaf_value=self.config.newton_steps(gradient, hessian, LEAST_HESSIAN))

    def _shrunk(self, tree: GrownTree) -> Floats:
        """The leaf values, a row per leaf: constrained, clipped, and times the learning rate."""
        values, limit = tree.leaf_value, self.config.objective.max_step
        values = values.reshape(len(values), -1)
        if self._is_constrained:
            splits = tree.rules["leaf"], self._directions[tree.rules["feature"]]
            values = np.column_stack([make_monotonic(*splits, own) for own in values.T])
        if limit < np.inf:
            values = np.minimum(np.maximum(values, -limit), limit)  # `clip` is slow to call
        return self.config.rate_of(len(self.history)) * values


class BinnedScores:
    """The binned rows that one process holds, beside their scores."""

    def __init__(
        self,
        scores: Scores,
        train: BinnedMatrix,
        validation: BinnedMatrix | None,
        max_parts: int,
        sampler: Sampler | None,
        n_threads: int,
    ) -> None:
        self.scores, self.has_validation, self._n_threads = scores, scores.has_validation, n_threads
        self.draw_sample, self.evaluate = scores.draw_sample, scores.evaluate
        self.validate, self.sampler = scores.validate, sampler
        self.builder = HistogramBuilder(train, max_parts, n_threads)
        self.leaves = LeafIndex(self.builder.partition)
        self.in_bag = scores.in_bag  # of the current tree
        if validation is not None:
            self.held_out_leaves = LeafIndex(Partition(validation, max_parts, n_threads))

    def start_tree(
        self, output: int | None, gradient_pairs: Floats, seed: int, sizes: Floats | None = None
    ) -> None:
        """Prepare a tree for one raw score, or a shared tree if `output` is None."""
        scores = self.scores
        rows = self.in_bag = scores.in_bag if output is None else scores.sample_of(output)[0]
        sizes = measure(gradient_pairs, rows, self._n_threads) if sizes is None else sizes
        if self.sampler is not None:
            # The rows' losses are not read again before they are renewed.
            rows = self.sampler.draw(gradient_pairs, rows, sizes, seed, scores.losses)
        self.builder.start_tree(Gradients(gradient_pairs, rows, self._n_threads, sizes))

    def sum_all_rows(self) -> Ints:
        """The gradient sums of all rows by leaf, for a tree that was grown on a sample."""
        assert self.sampler is not None
        return self.sampler.sum_all_rows(self.leaves)

    def sum_gradients(self, scale: float) -> Ints:
        return sum_gradients(self.leaves, self.scores.gradient_pairs, self.in_bag, scale)

    def add_tree(self, output: int, rules: Array, leaf_value: Floats) -> None:
        """Add the leaf values to the raw scores. `leaves` must have followed the tree."""
        scores, outputs = self.scores, slice(output, output + leaf_value.shape[1])
        self.leaves.add_leaf_values(leaf_value, scores.train.raw[outputs])
        if scores.validation is not None:
            self.held_out_leaves.follow(rules)
            self.held_out_leaves.add_leaf_values(leaf_value, scores.validation.raw[outputs])


class LocalRows(BinnedScores):
    """Holds all rows in one process, so it can also prune trees and run a line search."""

    def __init__(
        self,
        config: TreeBoostingConfig,
        start: Start,
        train: Dataset,
        validation: Dataset | None,
        earlier: BoostedTrees | None,
    ) -> None:
        self._config, self.n_rows, n_threads = config, len(train), config.n_threads
        seed = derive_seed(config.seed, Draws.TARGET_ENCODING)
        # Only the bins stay, or each fold would hold on to its copy of X.
        binned = BinnedData(
            train,
            config.max_bins,
            seed,
            n_threads,
            coarsen_rare=True,
            least_effect=config.least_level_effect,
            residuals=residuals_to_encode(config.objective, start, train),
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
        max_parts = 2 * config.most_leaves(len(train))
        sampler = config.make_sampler(len(train), scores.in_bag)
        super().__init__(scores, binned.matrix, held_out, max_parts, sampler, n_threads)
        schema, column = train.table_schema, self.features.column
        # A node per thread is expanded at once, since one small node would leave the others idle.
        self._grower = config.make_grower(self.builder, schema, column, len(train), n_threads)

    def grow(self, output: int, seed: int) -> GrownTree:
        return self._grow(output, self.scores.gradient_pairs[output], seed)

    def grow_along(self, direction: Floats, renew: bool, seed: int) -> GrownTree:
        return self._grow(None, self.scores.along(direction, renew), seed)

    def leaf_weights(self) -> Floats | None:
        weight = self.scores.train.weight
        return None if weight is None else self.leaves.sum_by_leaf(weight, self.in_bag)

    def _grow(self, output: int | None, gradient_pairs: Floats, seed: int) -> GrownTree:
        config, leaves, train = self._config, self.leaves, self.scores.train
        # The grower limits a leaf's hessian. To limit its weight, that takes the hessian's place.
        limits_weight = config.min_weight_fraction_leaf > 0
        original = gradient_pairs.copy() if limits_weight or config.ccp_alpha else None
        if limits_weight:
            gradient_pairs[:, 1] = 1.0 if train.weight is None else train.weight

        self.start_tree(output, gradient_pairs, seed)
        tree = GrownTree(*self._grower.grow(seed))
        leaves.follow(tree.rules)
        if self.sampler is not None:
            tree = GrownTree(*self._grower.refit(self.sum_all_rows()))

        if config.ccp_alpha or tree.has_ties:
            tree = tree.pruned(config.ccp_alpha * len(gradient_pairs))
            leaves.follow(tree.rules)
        if original is not None:
            gradient, hessian = (leaves.sum_by_leaf(own, self.in_bag) for own in original.T)
            tree = tree._replace(leaf_value=config.newton_steps(gradient, hessian, 1e-150))
        objective = self.scores.objective
        if objective.needs_line_search or objective.may_overshoot:
            tree = tree._replace(leaf_value=self._searched_leaf_values(output, tree.leaf_value))
        return tree

    def _searched_leaf_values(self, output: int | None, newton_steps: Floats) -> Floats:
        config, objective, train = self._config, self.scores.objective, self.scores.train
        options = config.l1_regularization, config.l2_regularization, config.n_threads
        leaves = Leaves(self.leaves.of_rows(self.in_bag), len(newton_steps), output or 0, *options)
        if objective.may_overshoot:
            highest_rate = config.rate_of(config.n_estimators)
            return objective.guarded(train, leaves, newton_steps, highest_rate)
        if output is not None:
            return objective.line_search(train, leaves)
        by_score = (leaves._replace(output=score) for score in range(len(train.raw)))
        return np.column_stack([objective.line_search(train, own) for own in by_score])
