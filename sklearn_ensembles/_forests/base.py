"""All that the forests share: everything but the target."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import TreeModelEstimator
from .._input.dataset import Dataset
from .._members.sequence import MemberSequence
from .._members.tally import MeanTally, covered_rows
from .._members.warm_start import check_growth
from .._model.model import Model
from .._trees.base import BaseDecisionTree, fitted_copies
from .._trees.settings import Growth
from .._utils.callbacks import WithCallbacks
from .._utils.cluster import should_spread
from .._utils.parameters import check_parameters
from .._utils.progress import Progress, watching
from .._utils.state import all_or_nothing
from .._utils.threads import count_threads
from .._utils.types import Array, Floats, Ints
from .batch import Batch
from .out_of_bag import tally_out_of_bag
from .planting import Grown, Planting
from .spreading import grow_on_cluster

# Given some ascending rows or None for all, the tally of their out-of-bag leaves after each tree.
OutOfBag = Callable[[Ints | None], Iterator[MeanTally]]


class BaseForest(MemberSequence, WithCallbacks, TreeModelEstimator):
    # Groups reach the forest inside a search without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True}

    _tree_class: ClassVar[type[BaseDecisionTree]]
    _batches: list[dict[str, Any]]
    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: Any
    warm_start: bool
    n_jobs: int | None
    verbose: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Grow the forest. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers, text, categories, booleans, times and missing values, as they are.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group, such as a customer, are in or out of a tree's sample together.

        Returns
        -------
        self
        """
        check_parameters(self, self._rules)
        is_new = not (self.warm_start and self.__sklearn_is_fitted__())
        with (
            all_or_nothing(self, keep_fit=not is_new),
            watching(self, X, y, sample_weight=sample_weight) as progress,
        ):
            data = self._read_rows(X, y, sample_weight, groups, is_new=is_new).with_related_rows()
            batch = self._plan_batch(data, is_new)
            self._keep(data, batch, self._grow(batch, data, progress))
        return self

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in, with shape (n_samples, n_estimators)."""
        table, n_threads = self._read(X)
        return self._model.find_nodes(table.view(), n_threads)

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, Ints]:
        """The nodes of all trees that each row passes, and where each tree's columns start."""
        by_tree = zip(self.estimators_, self.apply(X).T, strict=True)
        paths = [tree.tree_.paths_to(nodes) for tree, nodes in by_tree]
        return sparse.hstack(paths, "csr"), np.cumsum([0] + [path.shape[1] for path in paths])

    @property
    def estimator_(self) -> BaseDecisionTree:
        """An unfitted tree with the forest's settings."""
        check_is_fitted(self)
        tree = self._tree_class()
        shared = tree.get_params().keys() & vars(self).keys() - {"class_weight", "random_state"}
        tree.set_params(**{name: vars(self)[name] for name in shared})
        return tree.set_params(splitter="random" if hasattr(self, "n_thresholds") else "best")

    @property
    def estimators_(self) -> list[Any]:
        """The fitted trees."""
        return self._derived(
            "estimators", lambda: fitted_copies(self.estimator_, self, self._model)
        )

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows drawn for each tree, in ascending order."""
        check_is_fitted(self)
        samples = []
        for batch in self._all_batches():
            rows = np.arange(batch.sampler.n_rows) if batch.rows is None else batch.rows
            samples += [np.repeat(rows, batch.counts(tree)) for tree in batch.trees]
        return samples

    @property
    def feature_importances_(self) -> Floats:
        """Each column's mean share of a tree's drop in impurity."""
        check_is_fitted(self)
        return self._model.importances(np.ones(len(self._model.trees)))

    @abstractmethod
    def _finish(
        self, data: Dataset, batch: Batch, grown: list[Grown], out_of_bag: OutOfBag
    ) -> None:
        """Learn what comes after the trees."""

    @abstractmethod
    def _keep_out_of_bag(self, means: Floats) -> None:
        """Store the mean leaf vectors, of shape (width, n_rows), in the form that users get."""

    @abstractmethod
    def _default_score(self, means: Floats, data: Dataset, rows: Ints) -> float:
        """Of the mean leaf vectors of some rows."""

    @abstractmethod
    def _predictions(self, means: Floats) -> Array: ...

    def _all_batches(self) -> list[Batch]:
        return [Batch(**fields) for fields in self._batches]

    def _plan_batch(self, data: Dataset, is_new: bool) -> Batch:
        n_earlier = 0 if is_new else len(self._model.trees)
        check_growth(self.n_estimators, n_earlier, "trees")
        key = self._draw_key() if is_new else self._batches[0]["key"]
        trees = range(n_earlier, self.n_estimators)
        batch = Batch.of(trees, key, data, self.max_samples, self.bootstrap)
        if self.oob_score and not batch.leaves_rows_out:
            raise ValueError("oob_score needs rows left out: set bootstrap=True, or max_samples.")
        return batch

    def _grow(self, batch: Batch, data: Dataset, progress: Progress) -> list[Grown]:
        if not batch.trees:
            return []
        planting = Planting(
            batch,
            Growth.of(self, self._schema, data, getattr(self, "n_thresholds", 0)),
            data,
            self._schema.n_levels,
            self.max_bins,
            balances_samples=getattr(self, "class_weight", None) == "balanced_subsample",
            keeps_leaves=getattr(self, "store_targets", False),
        )
        if should_spread(self.n_jobs):
            trees = grow_on_cluster(planting)
        else:
            n_threads = count_threads(self.n_jobs)
            trees = planting.on_threads(planting.bin(n_threads), n_threads)

        def keep(grown: list[Grown], forest: Self) -> None:
            forest._keep(data, batch, grown)

        return progress.collect("Growing trees", "tree", trees, len(batch.trees), keep=keep)

    def _keep(self, data: Dataset, batch: Batch, grown: list[Grown]) -> None:
        """Add the trees, which after a stop are fewer than planned, and learn what follows."""
        batch = replace(batch, end_tree=batch.first_tree + len(grown))
        parts = [(one.features, one.tree) for one in grown]
        if batch.first_tree == 0:
            self._model, self._batches = Model.of(self.n_features_in_, parts), [vars(batch)]
        elif grown:
            self._model, self._batches = self._model.extended(parts), [*self._batches, vars(batch)]

        batches, n_threads = self._all_batches(), count_threads(self.n_jobs)
        out_of_bag = partial(tally_out_of_bag, self._model, batches, data, n_threads=n_threads)
        self._finish(data, batch, grown, out_of_bag)
        for name in [name for name in vars(self) if name.startswith("oob_") and name[-1] == "_"]:
            delattr(self, name)
        if self.oob_score:
            self._score_out_of_bag(data, out_of_bag)

    def _score_out_of_bag(self, data: Dataset, out_of_bag: OutOfBag) -> None:
        curve = []
        for tally in out_of_bag(None):
            means = tally.result()
            rows = covered_rows(means)
            if len(rows) < 2:
                curve.append(np.nan)
            elif callable(self.oob_score):
                curve.append(self.oob_score(data.y[rows], self._predictions(means[rows].T)))
            else:
                curve.append(self._default_score(means[rows].T, data, rows))
        self.oob_scores_, self.oob_score_ = np.array(curve, np.float64), float(curve[-1])

        for_given_rows = np.full((data.n_given, means.shape[1]), np.nan)
        for_given_rows[slice(None) if data.rows is None else data.rows] = means
        self._keep_out_of_bag(for_given_rows.T)
