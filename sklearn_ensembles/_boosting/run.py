"""One boosted model in the making, on one set of training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.features import TrainingFeatures
from .._model.model import Model
from .._utils.types import Array, Floats
from ..losses._objective import Objective, Rows
from .initial import fit_initial, initial_scores
from .rounds import Booster, RoundLosses
from .tree_learner import TreeLearner
from .tree_settings import TreeSettings


class Draws(IntEnum):
    """The independent streams of random numbers in a fit."""

    HELD_OUT = 0
    INIT = 1
    STATISTICS = 2
    ROUNDS = 3


@dataclass(frozen=True)
class Plan:
    """All that a run needs besides its rows."""

    objective: Objective
    trees: TreeSettings
    init: Any
    classes: Array | None
    n_levels: dict[int, int]
    max_bins: int
    subsample: float
    key: int
    n_threads: int


class Earlier(NamedTuple):
    """The fit that a warm start continues."""

    model: Model
    init: Any


class Run:
    def __init__(
        self, plan: Plan, train: Dataset, validation: Dataset | None, earlier: Earlier | None = None
    ) -> None:
        self.plan, self.earlier = plan, earlier
        self.n_outputs, self.n_columns = len(train.as_quantities()), train.table.n_columns
        self.init, self.baseline = self._start(train)
        training = TrainingFeatures(
            train,
            plan.n_levels,
            plan.max_bins,
            derive_key(plan.key, Draws.STATISTICS),
            plan.n_threads,
        )
        train_rows = self._starting_rows(train)
        if earlier is not None:
            as_trained = training.as_trained(earlier.model)
            as_trained.add_scores(training.table.view(), train_rows.raw, plan.n_threads)

        validation_rows, binned_validation = None, None
        if validation is not None:
            validation_rows = self._starting_rows(validation)
            if earlier is not None:
                earlier.model.add_scores(
                    validation.table.view(), validation_rows.raw, plan.n_threads
                )
            binned_validation = training.bin_new_rows(validation.table), validation_rows.raw

        self.learner = TreeLearner(
            plan.trees, plan.objective, training, train_rows, binned_validation, plan.n_threads
        )
        self.booster = Booster(
            plan.objective,
            self.learner,
            train_rows,
            validation_rows,
            plan.subsample,
            plan.n_threads,
        )

    @property
    def n_earlier_rounds(self) -> int:
        return 0 if self.earlier is None else len(self.earlier.model.trees) // self.n_outputs

    def rounds(self) -> Iterator[RoundLosses]:
        return self.booster.rounds(derive_key(self.plan.key, Draws.ROUNDS), self.n_earlier_rounds)

    def model(self, n_new_rounds: int) -> Model:
        if self.earlier is not None and n_new_rounds == 0:
            return self.earlier.model
        features = self.learner.training.features
        trees = self.learner.trees(n_new_rounds * self.n_outputs)
        if not np.isfinite(trees.leaf_value).all():
            raise ValueError("The steps are no longer finite. Lower learning_rate.")
        if self.earlier is not None:
            return self.earlier.model.extended([(features, trees)])
        return Model(self.n_columns, features, trees, self.baseline)

    def _start(self, train: Dataset) -> tuple[Any, Floats]:
        """The fitted init estimator, if any, and the constant that scores start from."""
        init, zeros = self.plan.init, np.zeros(self.n_outputs)
        if self.earlier is not None:
            return self.earlier.init, self.earlier.model.baseline
        if init is None:
            return None, self.plan.objective.baseline(train.as_quantities(), train.weight)
        if isinstance(init, str):
            return init, zeros
        return fit_initial(init, train, derive_key(self.plan.key, Draws.INIT)), zeros

    def _starting_rows(self, data: Dataset) -> Rows:
        raw = np.repeat(self.baseline[:, None], len(data), axis=1)
        if hasattr(self.init, "fit"):
            scores = initial_scores(
                self.init, data.users_X(), self.plan.objective.link, self.plan.classes
            )
            if scores.shape != raw.shape:
                raise ValueError(
                    f"The init estimator predicts shape {scores.T.shape}, but y needs "
                    f"{raw.T.shape}. Choose one that predicts every output."
                )
            raw += scores
        return Rows(data.as_quantities(), raw, data.weight)
