"""What the boosting estimators do whatever their members are: the fit, and its attributes."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import Tags

from .._core.types import Array
from .._estimator import SequentialEnsemble
from .._model.model import Init
from .._runtime.parameters import (
    BOOLEAN,
    DICT,
    ESTIMATOR,
    VERBOSE,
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
REGRESSION_LOSS_CONSTRAINTS: Constraints = {
    "loss": [*REGRESSION_LOSSES, CUSTOM_LOSS],
    "alpha": [number("(0, 1)")],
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
    # They reach it through a pipeline or a search without being asked for.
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
        """Fit the model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Our trees take numbers, text, categories, times and missing values as they are. Other
            members get X as you give it.
        y : array-like of shape (n_samples,)
            The targets. A regressor also takes shape (n_samples, n_outputs).
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.
        monitor : callable, default=None
            Called after each round as ``monitor(round, estimator, info)``. Returning true ends
            the fit. ``info["losses"]`` holds the round's losses.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group, such as a customer, are held out together.
        X_val, y_val, sample_weight_val : like X, y and sample_weight, default=None
            Rows on which to stop early.

        Returns
        -------
        self
        """
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        earlier, reader = self._check_request(**held_out), self._reader(self._reads_cells)
        with self._fitting(
            X, y, bool(earlier), sample_weight=sample_weight, **held_out
        ) as progress:
            data = reader.read(X, y, sample_weight, groups, like=earlier, adds_levels=True)
            earlier, validation = earlier and earlier.with_schema(data.schema), None
            require_score_memory(data, n_models=1)
            config = self._config(data.classes, earlier)
            config.objective.check_targets(data.targets, "y")
            if X_val is not None:
                validation = reader.read(X_val, y_val, sample_weight_val, like=data, suffix="_val")
                config.objective.check_targets(validation.targets, "y_val")
            watcher = self._watcher(progress, monitor)
            self._assign(self._train(config, data, validation, earlier, watcher))
        return self

    @property
    def init_(self) -> Any:
        """The fitted estimator that gives the first predictions, or ``"zero"``."""
        model = self._fitted_model()
        init, baseline = model.start
        if init is not None:
            return init.member.estimator if isinstance(init, Init) else init
        if model.classes is None:
            return DummyRegressor().fit(np.zeros((1, 1)), model.predictions(baseline[:, None]))
        prior = np.nan_to_num(model.probabilities(baseline[:, None])[0]) + np.finfo(float).tiny
        return DummyClassifier().fit(np.zeros((len(prior), 1)), model.classes, sample_weight=prior)

    def __sklearn_tags__(self) -> Tags:
        tags, objective = super().__sklearn_tags__(), objective_class(self.loss)
        if not isinstance(self, ClassifierMixin):
            tags.target_tags.multi_output = True
            tags.target_tags.positive_only = objective.link.needs_positive
        return tags

    def _config(self, classes: Array | None, earlier: BoostedModel | None) -> Any:
        raise NotImplementedError

    def _check_request(self, X_val: Any, y_val: Any, sample_weight_val: Any) -> Any:
        """Before any rows are read. Returns the model to add to, if there is one."""
        self._check_parameters()
        if self.warm_start and is_auto(self.n_estimators):
            raise ValueError("warm_start needs an integer n_estimators: the rounds to have in all.")
        if X_val is None and (y_val is not None or sample_weight_val is not None):
            raise ValueError("y_val and sample_weight_val need X_val too.")
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        old, new = (
            x if isinstance(x, str) else type(x) for x in (self._fit_state["loss"], self.loss)
        )
        if old != new:
            raise ValueError("warm_start cannot change the loss. Set warm_start=False to refit.")
        if getattr(self, "n_folds_", 1) > 1:
            raise ValueError(
                "warm_start cannot add to averaged folds. Start with an integer n_estimators."
            )
        return self._model

    def _parameters(self, classes: Array | None, earlier: BoostedModel | None) -> dict[str, Any]:
        """With the seed and the objective that follow from them."""
        seed = self._draw_seed() if earlier is None else self._fit_state["seed"]
        return vars(self) | {"seed": seed, "objective": make_objective(vars(self), classes)}

    def _watcher(self, progress: Progress, monitor: Monitor | None) -> Watcher:
        if monitor is None:
            return Watcher(progress)
        return Watcher(progress, lambda number, losses: monitor(number, self, {"losses": losses}))

    def _assign(self, result: BoostingResult) -> None:
        self._set_model(result.model)
        self._fit_state = {"seed": result.config.seed, "loss": self.loss}
        self.n_estimators_ = result.model.n_stages
        unknown = np.full(self.n_estimators_ - len(result.history), np.nan)
        for name, new in zip(CURVES, np.reshape(result.history, (-1, len(CURVES))).T, strict=True):
            curve = np.concatenate([getattr(self, name, unknown), new])
            if name == "train_score_" or not np.isnan(curve).all():
                setattr(self, name, curve)
        if hasattr(self, "oob_scores_"):
            self.oob_score_ = self.oob_scores_[-1]
