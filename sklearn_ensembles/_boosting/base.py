"""All that the boosting classifier and regressor share: everything but the target."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.estimator import TreeModelEstimator
from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.held_out import hold_out
from .._input.table import Table
from .._trees.base import fitted_copies
from .._trees.estimators import DecisionTreeRegressor
from .._utils.parameters import check_parameters
from .._utils.state import all_or_nothing
from .._utils.stopping import EarlyStopping, default_patience
from .._utils.threads import count_threads
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Objective
from .auto import find_rounds, most_rounds
from .initial import initial_scores
from .parameters import BoostingParameters
from .rounds import RoundLosses
from .run import Draws, Earlier, Plan, Run
from .tree_settings import TreeSettings

Monitor = Callable[[int, Any, dict[str, Any]], bool]

CURVES = ("train_score_", "oob_scores_", "oob_improvement_", "validation_score_")


class BaseGradientBoosting(BoostingParameters, TreeModelEstimator, ABC):
    _fitted_loss: tuple[Any, ...]
    _init: Any
    _learning_rates: list[float]  # per round

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers, text, categories, booleans, times and missing values, as they are.
        y : array-like of shape (n_samples,)
            The targets. A regressor also takes shape (n_samples, n_outputs).
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.
        monitor : callable, default=None
            Called after each round as ``monitor(round, estimator, info)``. Returning true ends
            the fit. ``info`` holds the round's ``losses`` and the training rows'
            ``raw_predictions``.
        X_val, y_val, sample_weight_val : like X, y and sample_weight, default=None
            Rows on which to stop early.

        Returns
        -------
        self
        """
        check_parameters(self, self._rules)
        if self.warm_start and self.n_estimators == "auto":
            raise ValueError("warm_start needs an integer n_estimators: the rounds to have in all.")
        earlier = None
        if self.warm_start and self.__sklearn_is_fitted__():
            earlier = Earlier(self._model, self._init)

        with all_or_nothing(self, keep_fit=earlier is not None):
            train = self._read_rows(X, y, sample_weight, is_new=earlier is None)
            plan = self._make_plan(train, is_new=earlier is None)
            train, validation = self._hold_out(plan, train, X_val, y_val, sample_weight_val)
            n_rounds = self._count_new_rounds(plan, train, validation, earlier)
            run = Run(plan, train, validation, earlier)
            losses = self._boost(run, n_rounds, monitor)
            self._keep(run, losses)
        return self

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in, in each tree.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators, n_trees_per_iteration)
            Without the last axis for a regressor with one output.
        """
        table, n_threads = self._read(X)
        nodes = self._model.find_nodes(table.view(), n_threads)
        shape = (table.n_rows, self.n_estimators_, self.n_trees_per_iteration_)
        return nodes.reshape(shape[:2] if shape[2] == 1 and self._classes is None else shape)

    @property
    def estimators_(self) -> Array:
        """The trees, with shape (n_estimators_, n_trees_per_iteration_), before shrinkage."""

        def make() -> Array:
            rates = np.repeat(self._learning_rates, self.n_trees_per_iteration_)
            shrinkage = np.where(rates > 0, rates, 1)[self._model.trees.leaf_tree, None]
            steps = self._model.with_leaf_values(self._model.trees.leaf_value / shrinkage)
            trees = fitted_copies(DecisionTreeRegressor(), self, steps, n_outputs_=1)
            return np.array(trees, object).reshape(self.n_estimators_, -1)

        return self._derived("estimators", make)

    @property
    def init_(self) -> Any:
        """The fitted estimator that gives the first predictions, or ``"zero"``."""
        check_is_fitted(self)
        if self._init is not None:
            return self._init
        return self._constant_estimator(self._model.baseline_scores(1))

    @abstractmethod
    def _loss_settings(self) -> tuple[Any, ...]:
        """The parameters that define the loss, the `loss` parameter first."""

    @abstractmethod
    def _objective(self) -> Objective:
        """The loss that the model was fitted with."""

    @abstractmethod
    def _constant_estimator(self, raw: Floats) -> Any:
        """An estimator that always predicts this one row of raw scores."""

    def _make_plan(self, train: Dataset, is_new: bool) -> Plan:
        if is_new:
            self._key = self._draw_key()
        elif _loss_kind(self.loss) != _loss_kind(self._fitted_loss[0]):
            raise ValueError("warm_start cannot change the loss. Set warm_start=False to refit.")
        self._fitted_loss = self._loss_settings()
        objective = self._objective()
        objective.check_targets(train.targets, "y")
        return Plan(
            objective,
            TreeSettings.of(self, self._schema, train.n_classes),
            init=self.init,
            classes=self._classes,
            n_levels=self._schema.n_levels,
            max_bins=self.max_bins,
            subsample=self.subsample,
            key=self._key,
            n_threads=count_threads(self.n_jobs),
        )

    def _hold_out(
        self, plan: Plan, data: Dataset, X_val: Any, y_val: Any, weight_val: Any
    ) -> tuple[Dataset, Dataset | None]:
        """The rows to train on, and those to stop early on."""
        if X_val is not None:
            validation = self._read_rows(X_val, y_val, weight_val, is_new=False, suffix="_val")
            plan.objective.check_targets(validation.targets, "y_val")
            return data, validation
        if y_val is not None or weight_val is not None:
            raise ValueError("y_val and sample_weight_val need X_val too.")
        if self.n_iter_no_change is not None:
            key = derive_key(plan.key, Draws.HELD_OUT)
            for train, held_out in hold_out(
                len(data), data.classes, data.groups, self.validation_fraction, 1, key
            ):
                return data.take(train), data.take(held_out)
        return data, None

    def _count_new_rounds(
        self, plan: Plan, train: Dataset, validation: Dataset | None, earlier: Earlier | None
    ) -> int:
        if isinstance(self.n_estimators, str):
            if validation is None:
                return find_rounds(plan, train, self.tol)
            return most_rounds(self.learning_rate)
        n_earlier = 0 if earlier is None else self.n_estimators_
        if self.n_estimators < n_earlier:
            raise ValueError(
                f"With warm_start, n_estimators={self.n_estimators} must be at least the "
                f"{n_earlier} rounds that are fitted already."
            )
        return self.n_estimators - n_earlier

    def _boost(self, run: Run, n_rounds: int, monitor: Monitor | None) -> list[RoundLosses]:
        """Add rounds until done or stopped, and return the losses of those to keep."""
        stopping = None
        if run.booster.validation is not None:
            patience = self.n_iter_no_change or default_patience(self.learning_rate)
            start_loss = np.inf if run.earlier is None else run.booster.validation_loss()
            stopping = EarlyStopping(patience, self.tol, start_loss)
        history = []
        for number, losses in enumerate(islice(run.rounds(), n_rounds), run.n_earlier_rounds):
            history.append(losses)
            if self.verbose > 1 or (self.verbose and (number < 10 or number % 10 == 9)):
                print(f"Round {number + 1:>5}: {losses}")
            is_done = stopping is not None and stopping.should_stop(losses.validation)
            if monitor is not None:
                info = {"losses": losses, "raw_predictions": run.booster.train.raw.T.copy()}
                is_done = bool(monitor(number, self, info)) or is_done
            if is_done:
                break
        if stopping is None:
            return history
        return history[: max(stopping.best_round, run.earlier is None)]

    def _keep(self, run: Run, history: list[RoundLosses]) -> None:
        self._model, self._init = run.model(len(history)), run.init
        self.n_trees_per_iteration_ = run.n_outputs
        earlier_rates = self._learning_rates if run.earlier else []
        self._learning_rates = earlier_rates + [self.learning_rate] * len(history)
        self.n_estimators_ = run.n_earlier_rounds + len(history)
        self.max_features_ = run.plan.trees.n_sampled_columns
        unknown = np.full(run.n_earlier_rounds, np.nan)
        new_curves = np.reshape(history, (-1, len(CURVES))).T
        for name, new in zip(CURVES, new_curves, strict=True):
            curve = np.concatenate([getattr(self, name, unknown), new])
            if name == "train_score_" or not np.isnan(curve).all():
                setattr(self, name, curve)
        if hasattr(self, "oob_scores_"):
            self.oob_score_ = self.oob_scores_[-1]

    def _raw_predict(self, X: Any) -> Floats:
        """With shape (n_outputs, n_rows)."""
        table, n_threads = self._read(X)
        raw = self._starting_scores(X, table)
        self._model.add_scores(table.view(), raw, n_threads)
        return raw

    def _staged_raw_predict(self, X: Any) -> Iterator[Floats]:
        table, n_threads = self._read(X)
        raw = self._starting_scores(X, table)
        for _ in self._model.add_in_stages(table.view(), raw, len(raw), n_threads):
            yield raw.copy()

    def _starting_scores(self, X: Any, table: Table) -> Floats:
        raw = self._model.baseline_scores(table.n_rows)
        if hasattr(self._init, "fit"):
            raw += initial_scores(self._init, X, self._objective().link, self._classes)
        return raw


def _loss_kind(loss: Any) -> Any:
    return loss if isinstance(loss, str) else type(loss)
