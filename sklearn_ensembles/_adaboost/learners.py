"""The two kinds of member: our trees on rows binned once, and any other estimator.

A source stands for the user's rows. It makes a learner on some of them, with others held out.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._members.data import TrainingData
from .._members.fitting import Task, fit_member
from .._members.member import Member
from .._members.rows import take_rows
from .._members.sampling import RowSampler
from .._members.seeds import SEED_LIMIT
from .._model.model import Model
from .._model.trees import Trees
from .._trees.planter import Planter
from .._trees.settings import Growth
from .._utils.types import Array, Floats, Ints


@dataclass(frozen=True)
class TreeSource:
    data: Dataset
    growth: Growth
    n_levels: dict[int, int]
    max_bins: int
    resample: bool
    n_threads: int

    def learner(self, train: Ints | None, held_out: Ints | None, key: int) -> "TreeLearner":
        return TreeLearner(self, train, held_out, key)


class TreeLearner:
    def __init__(
        self, source: TreeSource, train: Ints | None, held_out: Ints | None, key: int
    ) -> None:
        self.source = source
        data = source.data if train is None else source.data.take(train)
        self._training = TrainingFeatures(
            data, source.n_levels, source.max_bins, key, source.n_threads
        )
        self._planter = Planter(source.growth, data, self._training, source.n_threads)
        self._held_out = None if held_out is None else source.data.table.take(held_out).view()

    def fit(self, weight: Floats, key: int) -> tuple[Trees, Array]:
        if not self.source.resample:
            tree, leaves = self._planter.grow(weight, key)
            return tree, self._of_leaves(tree)[leaves]
        tree, _ = self._planter.grow(_bootstrap(weight, key).astype(np.float64), key)
        as_trained = self._training.as_trained(self.model([tree]))
        leaves = as_trained.find_leaves(self._training.table.view(), self.source.n_threads)
        return tree, self._of_leaves(tree)[leaves[:, 0]]

    def predict_held_out(self, member: Trees) -> Array:
        assert self._held_out is not None
        leaves = self.model([member]).find_leaves(self._held_out, self.source.n_threads)
        return self._of_leaves(member)[leaves[:, 0]]

    def model(self, trees: list[Trees]) -> Model:
        parts = [(self._training.features, tree) for tree in trees]
        return Model.of(self.source.data.table.n_columns, parts)

    def _of_leaves(self, tree: Trees) -> Array:
        is_regression = self.source.data.n_classes is None
        return tree.leaf_value[:, 0] if is_regression else top_class(tree.leaf_value)


@dataclass(frozen=True)
class ForeignSource:
    data: TrainingData
    estimator: Any
    resample: bool

    def learner(self, train: Ints | None, held_out: Ints | None, key: int) -> "ForeignLearner":
        return ForeignLearner(self, train, held_out)


class ForeignLearner:
    def __init__(self, source: ForeignSource, train: Ints | None, held_out: Ints | None) -> None:
        self.source, self._n_fitted = source, 0
        self._X, self._y = take_rows(source.data.X, train), take_rows(source.data.y, train)
        self._held_out = None if held_out is None else take_rows(source.data.X, held_out)

    def fit(self, weight: Floats, key: int) -> tuple[Member, Array]:
        task = Task(str(self._n_fitted), self.source.estimator, seed=key % SEED_LIMIT)
        self._n_fitted += 1
        if self.source.resample:
            task = task.on_sample(_bootstrap(weight, key))
        else:
            task = replace(task, weight=weight)
        member = fit_member(task, self._X, self._y, self.source.data.classes)
        return member, prediction_of(member, self._X, self.source.data.classes)

    def predict_held_out(self, member: Member) -> Array:
        return prediction_of(member, self._held_out, self.source.data.classes)


def prediction_of(member: Member, X: Any, classes: Array | None) -> Array:
    """Quantities, or positions among the classes."""
    return member.values(X) if classes is None else member.codes(X, classes)


def top_class(shares: Floats) -> Ints:
    """The first of the classes that lead to within rounding, which rescaled weights would move."""
    return (shares >= shares.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)


def _bootstrap(weight: Floats, key: int) -> Ints:
    return RowSampler.of(len(weight), weight=weight).draw(key % 2**32)
