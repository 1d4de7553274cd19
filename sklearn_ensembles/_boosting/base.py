"""The base class of all boosting estimators: `fit`, and the fitted attributes."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import d2_pinball_score, r2_score
from sklearn.utils import Tags

from .._core.types import Floats
from .._data.dataset import Reader, Signature, check_outputs
from .._data.targets import read_weights, read_y, regression_targets
from .._estimator import SequentialEnsemble, StagedRegressor
from .._model.model import Init
from .._runtime.parameters import (
    BOOLEAN,
    COLLECTION,
    DICT,
    ESTIMATOR,
    VERBOSE,
    Allowed,
    Constraints,
    instance,
    integer,
    is_auto,
    number,
)
from .._runtime.progress import Progress
from ..losses._base import Loss
from ..losses._builtin import (
    CLASSIFICATION_LOSSES,
    REGRESSION_LOSSES,
    make_objective,
    objective_class,
)
from .booster import BoostedModel, BoostingResult, Watcher
from .learner import require_score_memory

Monitor = Callable[[int, Any, dict[str, Any]], bool]
CURVES = ("train_score_", "oob_scores_", "oob_improvement_", "validation_score_")

CUSTOM_LOSS = instance("an instance of losses.Loss", Loss)
CLASS_LOSS_CONSTRAINTS: Constraints = {
    "loss": [*CLASSIFICATION_LOSSES, CUSTOM_LOSS],
    "class_weight": [None, "balanced", DICT],
}
LEVEL = number("(0, 1)")
LEVELS = Allowed(
    "a list of such numbers",
    lambda value: (
        COLLECTION.accepts(value) and np.size(value) > 0 and all(map(LEVEL.accepts, value))
    ),
)
REGRESSION_LOSS_CONSTRAINTS: Constraints = {
    "loss": [*REGRESSION_LOSSES, CUSTOM_LOSS],
    "alpha": [LEVEL, LEVELS],
    "power": [number("[1, 2]")],
}
ROUND_CONSTRAINTS: Constraints = {
    "subsample": [number("(0, 1]")],
    "init": [None, "zero", ESTIMATOR],
    "validation_fraction": [number("(0, 1)")],
    "n_iter_no_change": [None, integer(1)],
    "tol": [number("[0, inf)")],
    "warm_start": [BOOLEAN],
    "verbose": VERBOSE,
}


class BaseBoosting(SequentialEnsemble):
    # Under metadata routing, these are requested by default.
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["groups", "X_val", "y_val", "sample_weight_val"], True
    )
    _reads_cells: ClassVar[bool]
    _train: Callable[..., BoostingResult]  # the learner
    _fit_state: dict[str, Any]  # for a warm start: the "seed", and the "loss" parameter

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the model. If the fit fails, the estimator is left unchanged.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training rows. The ``GradientBoosting`` estimators accept numbers, text, categories,
            dates and missing values. The ``ModelBoosting`` estimators pass X to their members
            unchanged.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets. Regressors accept several outputs, and ``GradientBoostingClassifier``
            accepts a multilabel matrix of 0 and 1. In both cases, a NaN is skipped and the row
            still trains the other outputs. ``GradientBoostingSurvival`` takes an event indicator
            and a time per row.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. Rows of weight zero are ignored.
        monitor : callable, default=None
            Called after each round as ``monitor(round, estimator, info)``, with rounds counted from
            0. If it returns true, the fit ends. ``estimator`` does not hold the new rounds yet.
            ``info`` is a dict with one key, ``"losses"``. Its value is a named tuple of the mean
            losses after the round, with these fields:

            - ``in_bag``: the loss on the round's training rows.
            - ``out_of_bag``: the loss on the rows that ``subsample`` left out, or NaN if there are
              none.
            - ``out_of_bag_drop``: how much the round lowered the loss on those rows, or NaN.
            - ``validation``: the validation loss, or NaN without validation rows. With a scorer as
              ``scoring``, it is the latest validation score.
            - ``criteria``: a tuple of the values that early stopping minimises. It holds the
              validation loss, or one loss per output if the outputs stop separately. With a scorer,
              it holds minus the score (plus a tiny multiple of the loss, to break ties), or NaN in
              a round that was not scored.

            With cross-validation, the losses are means over the folds, and the monitor is called
            only for the final model, not while settings are compared.
        groups : array-like of shape (n_samples,), default=None
            A group label for each row, such as a customer id. Unless ``cv`` gives the splits, no
            group is divided between training and validation rows.
        X_val, y_val, sample_weight_val : like X, y and sample_weight, default=None
            A validation set for early stopping.

        Returns
        -------
        self
        """
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        return self._fit(X, y, sample_weight, monitor, groups, held_out)

    def truncate(self, n_estimators: int) -> Self:
        """Return a fitted copy that has only the first rounds. This estimator is unchanged.

        Parameters
        ----------
        n_estimators : int
            The number of rounds to keep, from 1 to ``n_estimators_``.

        Returns
        -------
        estimator
            Its predictions equal those of ``staged_predict`` after that round.
        """
        model = self._fitted_model()
        if not (allowed := integer(1, model.n_stages)).accepts(n_estimators):
            raise ValueError(f"n_estimators must be {allowed.description}. Got {n_estimators!r}.")
        shorter = copy(self)
        shorter._assign_rounds(
            model.first_rounds(n_estimators),
            {name: vars(self)[name][:n_estimators].copy() for name in CURVES if name in vars(self)},
        )
        if not is_auto(self.n_estimators):
            shorter.n_estimators = n_estimators
        return shorter

    @property
    def init_(self) -> Any:
        """The fitted initial model that boosting starts from, or ``"zero"``."""
        model = self._fitted_model()
        init, baseline = model.start
        if init is not None:
            return init.member.estimator if isinstance(init, Init) else init
        if model.classes is None:
            first = model.predictions(baseline[:, None])
            return DummyRegressor().fit([[0]], first.reshape(1, -1) if first.ndim > 1 else first)
        if model.is_multilabel(len(baseline)):
            dummy = DummyClassifier().fit([[0], [0]], np.transpose(model.classes_by_output))
            dummy.class_prior_ = [
                np.r_[1 - p, p] for p in model.link.to_prediction(baseline[:, None])
            ]
            return dummy
        prior = np.nan_to_num(model.probabilities(baseline[:, None])[0]) + np.finfo(float).tiny
        return DummyClassifier().fit(np.zeros((len(prior), 1)), model.classes, sample_weight=prior)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        monitor: Monitor | None,
        groups: Any,
        held_out: dict[str, Any],
        groups_val: Any = None,
    ) -> Self:
        """`held_out` has X_val, y_val and sample_weight_val, in that order."""
        earlier, reader = self._check_request(**held_out), self._reader(self._reads_cells)
        with self._fitting(
            X, y, bool(earlier), sample_weight=sample_weight, **held_out
        ) as progress:
            data = reader.read(X, y, sample_weight, groups, like=earlier, adds_levels=True)
            earlier, validation = earlier and earlier.with_schema(data.schema), None
            require_score_memory(data, n_models=1)
            config = self._config(data, earlier)
            config.objective.check_targets(data.targets, "y")
            if held_out["X_val"] is not None:
                X_val, y_val, weight_val = held_out.values()
                validation = reader.read(X_val, y_val, weight_val, groups_val, data, "_val")
                config.objective.check_targets(validation.targets, "y_val")
            watcher = self._watcher(progress, monitor)
            self._assign(self._train(config, data, validation, earlier, watcher))
        return self

    def _reader(self, reads_cells: bool = True) -> Reader:
        skips_missing = objective_class(self.loss).has_separate_outputs
        tags = self.__sklearn_tags__().classifier_tags
        has_labels = tags is not None and tags.multi_label
        return replace(
            super()._reader(reads_cells), has_labels=has_labels, skips_missing=skips_missing
        )

    def _config(self, data: Any, earlier: BoostedModel | None) -> Any:
        """`data` is a `Dataset`, or on a cluster its signature."""
        raise NotImplementedError

    def _check_request(self, X_val: Any, y_val: Any, sample_weight_val: Any) -> Any:
        """The checks that need no rows. Returns the model that a warm start adds to, or None."""
        self._check_parameters()
        if self.warm_start and is_auto(self.n_estimators):
            raise ValueError(
                "warm_start needs an integer n_estimators. Set it to the total number of rounds, "
                "including those that are already fitted."
            )
        if X_val is None and (y_val is not None or sample_weight_val is not None):
            raise ValueError(
                "y_val and sample_weight_val need X_val too. Pass X_val, or omit them."
            )
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        old, new = (
            x if isinstance(x, str) else type(x) for x in (self._fit_state["loss"], self.loss)
        )
        if old != new:
            raise ValueError("warm_start cannot change the loss. Set warm_start=False to refit.")
        if getattr(self, "n_folds_", 1) > 1:
            raise ValueError(
                "warm_start cannot add to averaged folds, which n_estimators='auto' fitted. Set "
                "warm_start=False and refit with an integer n_estimators first."
            )
        return self._model

    def _parameters(self, like: Signature, earlier: BoostedModel | None) -> dict[str, Any]:
        """The estimator's parameters, plus the "seed" and the "objective" of this fit."""
        seed = self._draw_seed() if earlier is None else self._fit_state["seed"]
        parameters = vars(self) | {"loss": self.loss, "init": self.init}  # the class may fix them
        objective = make_objective(parameters, next(iter(like.classes_by_output), None))
        if like.n_outputs > 1 and like.classes_by_output and hasattr(self.init, "fit"):
            raise ValueError(
                "An estimator as init is not supported for multilabel targets. Set init=None."
            )
        levels = getattr(objective.link, "levels", 0)
        if earlier and not np.array_equal(getattr(earlier.link, "levels", 0), levels):
            raise ValueError("warm_start cannot change alpha. Set warm_start=False to refit.")
        return parameters | {"seed": seed, "objective": objective}

    def _watcher(self, progress: Progress, monitor: Monitor | None) -> Watcher:
        if monitor is None:
            return Watcher(progress)
        return Watcher(progress, lambda number, losses: monitor(number, self, {"losses": losses}))

    def _assign(self, result: BoostingResult) -> None:
        self._fit_state = {"seed": result.config.seed, "loss": self.loss}
        unknown = np.full(result.model.n_stages - len(result.history), np.nan)
        curves = {
            name: np.append(getattr(self, name, unknown), [losses[i] for losses in result.history])
            for i, name in enumerate(CURVES)
        }
        self._assign_rounds(result.model, curves)

    def _assign_rounds(self, model: BoostedModel, curves: dict[str, Floats]) -> None:
        self._set_model(model)
        self.n_estimators_ = model.n_stages
        for name, curve in curves.items():
            if name == "train_score_" or hasattr(self, name) or not np.isnan(curve).all():
                setattr(self, name, curve)
        if hasattr(self, "oob_scores_"):
            self.oob_score_ = self.oob_scores_[-1]


class BoostingRegressor(StagedRegressor):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², or ``d2_pinball_score`` if ``alpha`` is a list of quantiles.

        The score is averaged over the outputs and the quantiles. Each output is scored on the rows
        where its target is not NaN.
        """
        predicted, levels = self.predict(X), getattr(self._model.link, "levels", None)
        targets = regression_targets(read_y(y, len(predicted), "y", True), "y", skips_missing=True)
        check_outputs(len(targets), self._model, "y")
        weight = read_weights(sample_weight, len(predicted), "sample_weight")
        metrics = (
            [r2_score] if levels is None else [partial(d2_pinball_score, alpha=a) for a in levels]
        )
        by_output = predicted.reshape(len(predicted), len(targets), -1).transpose(1, 2, 0)
        scores = [
            metric(own[has], column[has], sample_weight=None if weight is None else weight[has])
            for own, has, columns in zip(targets, ~np.isnan(targets), by_output, strict=True)
            for metric, column in zip(metrics, columns, strict=True)
        ]
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = objective_class(self.loss).link.needs_positive
        return tags
