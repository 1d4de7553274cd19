"""The model of an automatic ensemble: a weighted mean of members, each a mean over its folds."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import gen_batches

from ..._core.types import Array, Floats
from ..._data.reading import read_table
from ..._members.aggregation import MeanAggregator, Prediction, voting_output
from ..._members.member import Member
from ..._model.model import Model, NewRows, Stages
from ..._model.sum_of_trees import NotASumOfTrees, SumOfTrees
from ..._model.tree_models import aggregated_scores
from ..._runtime.records import Record, require
from .combinations import Combinations
from .features import Features
from .layers import Layers
from .scaling import Scaling

# Rows are transformed in blocks, since the result may be far wider than X.
ROWS_PER_BLOCK = 20_000


@dataclass(frozen=True, eq=False)
class FoldMean(Record, saved_as="fold_mean"):
    """One member, which predicts the mean of its fold models.

    A user's member takes X and labels as given. A built-in member takes the matrix from `Features`,
    and classes encoded as 0, 1, ...
    """

    name: str
    models: Sequence[Member | Layers]
    is_users: bool = False
    step: Combinations | Scaling | None = None  # from the features to what the models take

    def outputs(self, rows: NewRows, classes: Array | None, n_jobs: int | None) -> Floats:
        """Predictions, or probabilities with shape (n_rows, n_classes)."""
        if self.is_users:
            return _mean(self.models, rows.X, classes)
        models = [_with_threads(model, n_jobs) for model in self.models]
        numbers = None if classes is None else np.arange(len(classes))
        if (step := self.step) is None:
            return _mean(models, rows.columns, numbers)
        blocks = (rows.columns[block] for block in gen_batches(rows.n_rows, ROWS_PER_BLOCK))
        return np.concatenate([_mean(models, step.transform(own), numbers) for own in blocks])


class Fitted(NamedTuple):
    """A member as it comes from training."""

    member: FoldMean
    out_of_fold: Floats | None  # for all rows, and NaN where no fold tests; None without folds
    is_cut_short: bool = False  # by the time limit


@dataclass(frozen=True, eq=False, kw_only=True)
class Blend(Model, saved_as="blend"):
    """Its raw scores are predictions or probabilities."""

    features: Features
    members: list[FoldMean]
    weights: Floats
    floor: float = -math.inf  # of each member's predictions

    @property
    def n_stages(self) -> int:
        return len(self.members)

    def read(self, X: Any, owner: str) -> NewRows:
        table = read_table(X)
        return NewRows(X, table.n_rows, self.features.transform(table, owner))

    def staged_scores(self, rows: NewRows, n_jobs: int | None) -> Stages:
        shape = (rows.n_rows,) if self.classes is None else (rows.n_rows, len(self.classes))
        aggregator = MeanAggregator(shape)
        for member, weight in zip(self.members, self.weights, strict=True):
            outputs = member.outputs(rows, self.classes, n_jobs)
            aggregator.add(Prediction(np.maximum(outputs, self.floor), weight))
            yield partial(aggregated_scores, aggregator)

    def each_member(self) -> Iterator[Self]:
        return (replace(self, members=[member], weights=np.ones(1)) for member in self.members)

    def as_sum_of_trees(self) -> SumOfTrees:
        raise NotASumOfTrees(
            "It averages models of several kinds, which are fitted on generated features. Use "
            "gradient boosting for one sum of trees."
        )

    def check(self) -> None:
        require(
            len(self.members) == len(self.weights) > 0, "it does not have one weight per member"
        )


def _mean(models: Sequence[Member | Layers], X: Any, classes: Array | None) -> Floats:
    outputs = [
        model.outputs(X, classes is not None)
        if isinstance(model, Layers)
        else voting_output(model, X, "soft", classes)
        for model in models
    ]
    return np.mean(outputs, axis=0)


def _with_threads(model: Member | Layers, n_jobs: int | None) -> Member | Layers:
    """So that our trees follow the ensemble's `n_jobs`, which may be set after the fit."""
    if isinstance(model, Layers) or model.estimator.n_jobs == n_jobs:
        return model
    estimator = copy(model.estimator)
    estimator.n_jobs = n_jobs
    return replace(model, estimator=estimator)
