"""The two kinds of member: our trees on rows binned once, and any other estimator."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._input.schema import Schema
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


class TreeLearner:
    def __init__(
        self,
        tree: Any,
        schema: Schema,
        train: Dataset,
        held_out: Dataset | None,
        key: int,
        n_threads: int,
    ) -> None:
        self._train, self._n_threads = train, n_threads
        self._training = TrainingFeatures(train, schema.n_levels, tree.max_bins, key, n_threads)
        growth = Growth.of(tree, schema, train, n_random_cuts=0)
        self._planter = Planter(growth, train, self._training, n_threads)
        self._held_out = (held_out or train).table

    def fit(self, weight: Floats, resample: bool, key: int) -> tuple[Trees, Array]:
        if not resample:
            tree, leaves = self._planter.grow(weight, key)
            return tree, self._of_leaves(tree).take(leaves)
        tree, _ = self._planter.grow(_bootstrap(weight, key).astype(np.float64), key)
        as_trained = self._training.as_trained(self.model([tree]))
        leaves = as_trained.find_leaves(self._training.table.view(), self._n_threads)
        return tree, self._of_leaves(tree)[leaves[:, 0]]

    def predict_held_out(self, member: Trees) -> Array:
        leaves = self.model([member]).find_leaves(self._held_out.view(), self._n_threads)
        return self._of_leaves(member)[leaves[:, 0]]

    def model(self, trees: list[Trees]) -> Model:
        parts = [(self._training.features, tree) for tree in trees]
        return Model.of(self._train.table.n_columns, parts)

    def _of_leaves(self, tree: Trees) -> Array:
        return (
            tree.leaf_value[:, 0] if self._train.n_classes is None else top_class(tree.leaf_value)
        )


class ForeignLearner:
    def __init__(
        self,
        estimator: Any,
        classes: Array | None,
        train: Dataset,
        held_out: Dataset | None,
    ) -> None:
        self._estimator, self._classes = estimator, classes
        self._X, self._y, self._n_fitted = take_rows(train.X, train.rows), train.y, 0
        self._held_out = None if held_out is None else take_rows(held_out.X, held_out.rows)

    def fit(self, weight: Floats, resample: bool, key: int) -> tuple[Member, Array]:
        task = Task(
            str(self._n_fitted), self._estimator, seed=key % SEED_LIMIT, overwrites_seeds=True
        )
        task = task.on_sample(_bootstrap(weight, key)) if resample else replace(task, weight=weight)
        member = fit_member(task, self._X, self._y, self._classes)
        self._n_fitted += 1
        return member, prediction_of(member, self._X, self._classes)

    def predict_held_out(self, member: Member) -> Array:
        return prediction_of(member, self._held_out, self._classes)


def prediction_of(member: Member, X: Any, classes: Array | None) -> Array:
    """Quantities, or positions among the classes."""
    return member.values(X) if classes is None else member.codes(X, classes)


def top_class(shares: Floats) -> Ints:
    """The first of the classes that lead to within rounding, which rescaled weights would move."""
    return (shares >= shares.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1)


def _bootstrap(weight: Floats, key: int) -> Ints:
    return RowSampler.of(len(weight), weight=weight).draw(key % 2**32)
