"""What gradient boosting does whatever its members are: the fit, its stopping and its curves."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.supervised import Supervised
from .._core.draws import derive_key
from .._input.dataset import Dataset
from .._input.held_out import Split, nothing_to_hold_out
from .._utils.callbacks import WithCallbacks
from .._utils.memory import require_memory
from .._utils.parameters import check_parameters
from .._utils.progress import watching
from .._utils.state import all_or_nothing
from .._utils.stopping import EarlyStopping, default_patience
from .._utils.types import Floats
from ..losses._links import LOG
from ..losses._objective import Objective
from .reporting import Keep, Monitor, Reporter
from .run import Draws, Plan, RoundLosses, Run, Start, starting_scores

CURVES = ("train_score_", "oob_scores_", "oob_improvement_", "validation_score_")


class BaseBoosting(WithCallbacks, Supervised):
    # Groups reach the estimator inside a search without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True}

    _fitted_loss: tuple[Any, ...]
    _init: Any
    loss: Any
    learning_rate: Any
    n_estimators: Any
    subsample: float
    init: Any
    validation_fraction: float
    n_iter_no_change: int | None
    tol: float
    warm_start: bool
    verbose: int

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
        is_new = self._check_request(X_val, y_val, sample_weight_val)
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        with (
            all_or_nothing(self, keep_fit=not is_new),
            watching(self, X, y, sample_weight=sample_weight, **held_out) as progress,
        ):
            train = self._read_rows(X, y, sample_weight, groups, is_new=is_new)
            self._require_memory(train, n_models=1)
            objective = self._set_objective(is_new)
            objective.check_targets(train.targets, "y")
            validation = self._read_validation(objective, X_val, y_val, sample_weight_val)
            start = None if is_new else self._fitted_start()
            self._fit_rounds(objective, train, validation, start, Reporter(self, progress, monitor))
        return self

    @property
    def init_(self) -> Any:
        """The fitted estimator that gives the first predictions, or ``"zero"``."""
        check_is_fitted(self)
        if self._init is not None:
            return self._init["member"]["estimator"] if isinstance(self._init, dict) else self._init
        return self._constant_estimator(self._fitted_start().baseline[:, None])

    @abstractmethod
    def _fit_rounds(
        self,
        objective: Objective,
        train: Dataset,
        validation: Dataset | None,
        start: Start | None,
        reporter: Reporter,
    ) -> None:
        """Fit the members and keep them."""

    @abstractmethod
    def _fitted_start(self) -> Start: ...

    @abstractmethod
    def _raw_predict(self, X: Any) -> Floats:
        """With shape (n_outputs, n_rows)."""

    @abstractmethod
    def _staged_raw_predict(self, X: Any) -> Iterator[Floats]: ...

    @abstractmethod
    def _loss_settings(self) -> tuple[Any, ...]:
        """The parameters that define the loss, the `loss` parameter first."""

    @abstractmethod
    def _objective(self) -> Objective:
        """The loss that the model was fitted with."""

    @abstractmethod
    def _constant_estimator(self, raw: Floats) -> Any:
        """An estimator that always predicts this one row of raw scores."""

    def _check_request(self, X_val: Any, y_val: Any, weight_val: Any) -> bool:
        """Before any rows are read. True if the fit is to make a new model."""
        check_parameters(self, self._rules)
        if self.warm_start and self.n_estimators == "auto":
            raise ValueError("warm_start needs an integer n_estimators: the rounds to have in all.")
        if X_val is None and (y_val is not None or weight_val is not None):
            raise ValueError("y_val and sample_weight_val need X_val too.")
        return not (self.warm_start and hasattr(self, "n_estimators_"))

    def _set_objective(self, is_new: bool) -> Objective:
        if is_new:
            self._key = self._draw_key()
        elif _loss_kind(self.loss) != _loss_kind(self._fitted_loss[0]):
            raise ValueError("warm_start cannot change the loss. Set warm_start=False to refit.")
        self._fitted_loss = self._loss_settings()
        return self._objective()

    def _require_memory(self, data: Dataset, n_models: int) -> None:
        """Each model keeps a target, a score, a gradient and a hessian per row and class."""
        if data.n_classes is not None and (n_classes := data.n_classes[0]) > 2:
            require_memory(
                8 * 4 * n_models * len(data) * n_classes,
                f"Boosting {n_classes:,} classes on {len(data):,} rows",
                "If y is a quantity, use a regressor.",
            )

    def _read_validation(self, objective: Objective, X: Any, y: Any, weight: Any) -> Dataset | None:
        if X is None:
            return None
        validation = self._read_rows(X, y, weight, is_new=False, suffix="_val")
        objective.check_targets(validation.targets, "y_val")
        return validation

    def _hold_out(self, data: Dataset, given: Dataset | None) -> tuple[Dataset, Dataset | None]:
        """The rows to train on, and those to stop early on."""
        if given is not None or self.n_iter_no_change is None:
            return data, given
        data, key = data.with_related_rows(), derive_key(self._key, Draws.HELD_OUT)
        splits = data.splitter.hold_out(self.validation_fraction, 3, key)
        if not (splits := self._learnable(splits, data)):
            raise nothing_to_hold_out("n_iter_no_change")
        return data.take(splits[0][0]), data.take(splits[0][1])

    def _learnable(self, splits: list[Split], data: Dataset) -> list[Split]:
        """Those whose training rows have every class, or under a log link some positive target.

        A model of the others would start from a score near minus infinity, and never recover.
        """
        if self._classes is None and self._objective().link is not LOG:
            return splits
        targets = data.as_quantities()
        if self._classes is not None and len(targets) == 1:
            targets = np.vstack([targets, 1 - targets])
        occurs = targets.any(axis=1)
        return [split for split in splits if (targets[:, split[0]].any(axis=1) == occurs).all()]

    def _boost(
        self,
        run: Run,
        n_rounds_in_all: int,
        reporter: Reporter,
        keep: Keep,
        stopping: EarlyStopping | None = None,
    ) -> None:
        """Add rounds until done or stopped, and keep the new ones up to the best."""
        n_earlier = run.start.n_rounds
        if n_rounds_in_all < n_earlier:
            raise ValueError(
                f"With warm_start, n_estimators={n_rounds_in_all} must be at least the "
                f"{n_earlier} rounds that are fitted already."
            )
        if stopping is None and run.has_validation:
            patience = self.n_iter_no_change or default_patience(run.plan.learning_rate)
            stopping = EarlyStopping(
                patience, self.tol, run.validation_loss() if n_earlier else np.inf
            )
        history = reporter.take_rounds(
            "Boosting", run.rounds(), n_rounds_in_all - n_earlier, stopping, keep, n_earlier
        )
        if stopping is not None:
            history = history[: max(stopping.best_round, n_earlier == 0)]
        keep(history, self)

    def _keep_rounds(self, start: Start, history: list[RoundLosses]) -> None:
        self._init, self.n_estimators_ = start.init, start.n_rounds + len(history)
        unknown = np.full(start.n_rounds, np.nan)
        for name, new in zip(CURVES, np.reshape(history, (-1, len(CURVES))).T, strict=True):
            curve = np.concatenate([getattr(self, name, unknown), new])
            if name == "train_score_" or not np.isnan(curve).all():
                setattr(self, name, curve)
        if hasattr(self, "oob_scores_"):
            self.oob_score_ = self.oob_scores_[-1]

    def _plan(self, objective: Objective, learning_rate: float, n_threads: int) -> Plan:
        return Plan(
            objective, self.init, self._classes, learning_rate, self.subsample, self._key, n_threads
        )

    def _starting_scores(self, X: Any, n_rows: int) -> Floats:
        return starting_scores(self._fitted_start(), X, n_rows, self._objective(), self._classes)


def _loss_kind(loss: Any) -> Any:
    return loss if isinstance(loss, str) else type(loss)
