"""All that GradientBoostingClassifier and GradientBoostingRegressor share."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._base.estimator import TreeModelEstimator
from .._core.draws import derive_key
from .._input.constraints import count_columns
from .._input.dataset import Dataset
from .._input.held_out import Split, is_default, is_partition, nothing_to_hold_out
from .._input.pairing import with_pairs
from .._members.sequence import MemberSequence
from .._model.model import Model
from .._trees.base import fitted_copies
from .._trees.estimators import DecisionTreeRegressor
from .._utils.parameters import is_integer
from .._utils.threads import count_threads
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Objective
from . import recipe
from .base import BaseBoosting
from .folds import Fold, average
from .grown import GrownTrees
from .reporting import Reporter
from .run import Draws, RoundLosses, Run, Start
from .splits import given_splits, with_blocks_of
from .tree_run import TreeRun
from .tree_settings import TreeSettings


class BaseGradientBoosting(MemberSequence, BaseBoosting, TreeModelEstimator):
    cv: Any
    n_jobs: int | None
    _shrinkage: list[float]  # per round: what its trees' steps were multiplied by

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in, in each tree.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_, n_trees_per_iteration_)
            Without the last axis if a regressor has one tree per round.
        """
        table, n_threads = self._read(X)
        nodes = self._model.find_nodes(table.view(), n_threads)
        shape = (table.n_rows, self.n_estimators_, self.n_trees_per_iteration_)
        return nodes.reshape(shape[:2] if shape[2] == 1 and self._classes is None else shape)

    @property
    def estimators_(self) -> Array:
        """The trees, with shape (n_estimators_, n_trees_per_iteration_), before shrinkage."""

        def make() -> Array:
            factors = np.repeat(self._shrinkage, self.n_trees_per_iteration_)
            by_leaf = np.where(factors > 0, factors, 1)[self._model.trees.leaf_tree, None]
            steps = self._model.with_leaf_values(self._model.trees.leaf_value / by_leaf)
            trees = np.empty(len(factors), object)
            width = steps.trees.leaf_value.shape[1]
            trees[:] = fitted_copies(DecisionTreeRegressor(), self, steps, n_outputs_=width)
            return trees.reshape(self.n_estimators_, -1)

        return self._derived("estimators", make)

    def _fit_rounds(
        self,
        objective: Objective,
        train: Dataset,
        validation: Dataset | None,
        start: Start | None,
        reporter: Reporter,
    ) -> None:
        given = self.get_params(deep=False)
        if is_integer(self.cv):
            train = train.with_related_rows()
        splits = None if is_default(self.cv) else self._splits(train)
        if splits and not is_integer(self.cv):
            train = with_blocks_of(splits, train)
        if self.n_estimators == "auto" and validation is None and self.n_iter_no_change is None:
            self._fit_by_recipe(objective, given, train, splits, reporter)
            return

        parameters = recipe.plain(given, len(train), self._classes)
        if start is None:
            self._schema, train = with_pairs(self._schema, train, parameters)
            if validation is not None:
                validation = replace(
                    validation, table=self._schema.with_pair_columns(validation.table)
                )
        elif self.n_folds_ > 1:
            raise ValueError(
                "warm_start cannot add to averaged folds. Start with an integer n_estimators."
            )
        if splits and validation is None and self.n_iter_no_change is not None:
            train, validation = map(train.take, (self._learnable(splits, train) or splits)[-1])
        self._fit_one(objective, parameters, *self._hold_out(train, validation), start, reporter)

    def _fit_one(
        self,
        objective: Objective,
        parameters: dict[str, Any],
        train: Dataset,
        validation: Dataset | None,
        start: Start | None,
        reporter: Reporter,
    ) -> None:
        settings = TreeSettings(parameters, self._schema, train.n_classes)
        rate, n_threads = settings["learning_rate"], count_threads(self.n_jobs)
        earlier = None if start is None else self._model
        plan = self._plan(objective, rate, n_threads)
        run = TreeRun(plan, settings, train, validation, start, earlier)

        def keep(history: list[RoundLosses], model: Self) -> None:
            model._keep_run(run, run.grown, earlier, history)

        self._boost(run, settings["n_estimators"], reporter, keep)

    def _keep_run(
        self, run: Run, grown: GrownTrees, earlier: Model | None, history: list[RoundLosses]
    ) -> None:
        self._keep_rounds(run.start, history)
        rates = [run.plan.learning_rate] * len(history)
        self._shrinkage = rates if earlier is None else self._shrinkage + rates
        if earlier is None:
            self._model = Model.of(
                self._schema.width, [grown.first_rounds(len(history))], run.start.baseline
            )
        elif history:
            self._model = earlier.extended([grown.first_rounds(len(history))])
        self._describe(grown.settings, n_folds=1)

    def _fit_by_recipe(
        self,
        objective: Objective,
        given: dict[str, Any],
        data: Dataset,
        splits: list[Split] | None,
        reporter: Reporter,
    ) -> None:
        data = data.with_related_rows()
        if splits is None:
            splits = recipe.default_splits(data, self._key)
        are_folds = is_default(self.cv) or is_integer(self.cv) or is_partition(splits, len(data))
        if not (splits := self._learnable(splits, data)):
            parameters = recipe.unvalidated(given, len(data), self._classes)
            self._fit_one(objective, parameters, data, None, None, reporter)
            return
        if not are_folds:
            splits = recipe.representative(splits)
        self._require_memory(data, n_models=len(splits))
        plan = self._plan(objective, 0.0, count_threads(self.n_jobs))
        trial, self.candidates_ = recipe.choose(plan, given, self._schema, data, splits, reporter)
        self._schema = trial.settings.schema

        def keep(history: list[RoundLosses], model: Self) -> None:
            model._keep_folds(trial.folds, history)

        progress = reporter.progress
        if are_folds and not hasattr(self.init, "fit"):
            if not progress.is_stopped:
                title = "Boosting" if len(splits) == 1 else f"Boosting {len(splits)} folds"
                trial.run(splits, reporter, title, keep)
            keep(trial.history, self)
            return

        # Folds that leave out the latest rows, or have an init each, only find the settings.
        if not progress.is_stopped:
            trial.run(splits, reporter, "Counting rounds")
        if progress.is_stopped:
            self._keep_folds(trial.folds[-1:], trial.folds[-1].history[: len(trial.history)])
            return
        parameters = trial.settings.parameters | {"n_estimators": len(trial.history)}
        self._fit_one(objective, parameters, trial.data, None, None, reporter)
        curve = [losses.validation for losses in trial.history[: self.n_estimators_]]
        self.validation_score_ = np.array(curve)

    def _keep_folds(self, folds: list[Fold], history: list[RoundLosses]) -> None:
        run = folds[0].run
        self._keep_rounds(run.start, history)
        self._shrinkage = [run.plan.learning_rate / len(folds)] * self.n_estimators_
        self._model = average(folds, self.n_estimators_, self._schema.width)
        self._describe(run.settings, len(folds))

    def _describe(self, settings: TreeSettings, n_folds: int) -> None:
        schema = self._schema
        self.n_folds_ = n_folds
        self.n_trees_per_iteration_ = len(self._model.trees) // self.n_estimators_
        self.max_features_ = count_columns(settings["max_features"], schema.n_columns)
        self.settings_ = {name: settings[name] for name in recipe.CHOSEN}
        names = schema.names or range(schema.n_columns)
        self.category_pairs_ = [(names[pair.first], names[pair.second]) for pair in schema.pairs]

    def _splits(self, data: Dataset) -> list[Split]:
        if not is_integer(self.cv):
            return given_splits(self.cv, data)
        splits = data.splitter.folds(self.cv, derive_key(self._key, Draws.HELD_OUT))
        if not splits:
            raise nothing_to_hold_out("cv")
        return splits

    def _fitted_start(self) -> Start:
        return Start(self._init, self._model.baseline, self.n_estimators_)

    def _raw_predict(self, X: Any) -> Floats:
        table, n_threads = self._read(X)
        raw = self._starting_scores(X, table.n_rows)
        self._model.add_scores(table.view(), raw, n_threads)
        return raw

    def _staged_raw_predict(self, X: Any) -> Iterator[Floats]:
        table, n_threads = self._read(X)
        raw = self._starting_scores(X, table.n_rows)
        for _ in self._model.add_in_stages(
            table.view(), raw, self.n_trees_per_iteration_, n_threads
        ):
            yield raw.copy()
