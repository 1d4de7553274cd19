"""The distributed gradient boosting estimators. Saved models name this module."""

from typing import Any, ClassVar, Self

from distributed import get_client
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._boosting.base import Monitor
from .._boosting.booster import boost
from .._boosting.gradient_boosting import (
    BaseGradientBoosting,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from .._boosting.tree_booster import TreeBooster
from .._data.held_out import is_default
from .._model.model import NewRows
from .._runtime.parameters import is_auto
from ..losses._builtin import objective_class
from ..losses._links import rows_first
from ._collections import COLLECTIONS, accuracy, partitions_of, predict_lazily, r2
from ._learner import calibrated, start_on_cluster
from ._reading import TRAIN, VALIDATION, check_targets, read_partitions
from ._workers import WorkerLostError, workers_for


class BaseDaskBoosting(BaseGradientBoosting):
    _local_class: ClassVar[type]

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
        """Fit the model on the cluster of the current ``distributed.Client``.

        Parameters
        ----------
        X : Dask DataFrame or Array of shape (n_samples, n_features)
            The training rows. They may hold numbers, text, categories, dates and missing values.
        y : Dask collection of shape (n_samples,)
            The targets, partitioned like X. A regressor also accepts shape (n_samples, n_outputs).
        sample_weight : Dask collection of shape (n_samples,), default=None
            Relative weights, partitioned like X. Rows of weight zero are ignored.
        monitor : callable, default=None
            Called after each round as ``monitor(round, estimator, info)``, with rounds counted from
            0. If it returns true, the fit ends. ``estimator`` does not hold the new rounds yet.
            ``info`` is a dict with one key, ``"losses"``. Its value is a named tuple of the mean
            losses after the round, with these fields:

            - ``in_bag``: the loss on the round's training rows.
            - ``out_of_bag``: the loss on the rows that ``subsample`` left out, or NaN if there are
              none.
            - ``out_of_bag_drop``: how much the round lowered the loss on those rows, or NaN.
            - ``validation``: the validation loss, or NaN without validation rows.
            - ``criteria``: a tuple of the values that early stopping minimises. It holds the
              validation loss, or one loss per output if the outputs stop separately.
        groups : None
            Not supported. To validate on whole groups, pass them as ``X_val`` and ``y_val``.
        X_val, y_val, sample_weight_val : like X, y and sample_weight, default=None
            A validation set for early stopping.

        Returns
        -------
        self

        Raises
        ------
        WorkerLostError
            If a worker that holds rows dies. The estimator then holds the rounds that were
            finished, so that ``warm_start`` can resume the fit. If there are none, it is unfitted.
            Any other error leaves the estimator unchanged.
        """
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        earlier, reader, booster = self._check_request(**held_out), self._reader(), None
        self._check_supported(y, groups)
        tables = {TRAIN: partitions_of(X, y, sample_weight)}
        if X_val is not None:
            tables[VALIDATION] = partitions_of(X_val, y_val, sample_weight_val, "_val")
        try:
            with (
                self._fitting(
                    X, y, bool(earlier), sample_weight=sample_weight, **held_out
                ) as progress,
                workers_for(get_client(), tables, self.n_jobs) as workers,
            ):
                (data, like), validation = read_partitions(reader, workers, TRAIN, earlier), None
                earlier = earlier and earlier.with_schema(like.schema)
                config = self._config(like, earlier)
                check_targets(data, config.objective)
                if X_val is not None:
                    validation, _ = read_partitions(reader, workers, VALIDATION, like)
                    check_targets(validation, config.objective)
                booster, stopping = start_on_cluster(config, data, validation, like, earlier)
                result = boost(booster, self._watcher(progress, monitor), stopping)
                is_fixed = not is_auto(self.n_estimators) and not booster.rows.has_validation
                self._assign(result if is_fixed else calibrated(result, booster))
        except WorkerLostError as error:
            error.add_note(self._keep_finished_rounds(booster, keep_fit=bool(earlier)))
            raise
        return self

    def to_local(self) -> Any:
        """Return the fitted model as the corresponding local estimator, which needs no Dask."""
        check_is_fitted(self)
        local = self._local_class()
        # scikit-learn keeps the callbacks under this prefix. They watched a fit that is over.
        vars(local).update({k: v for k, v in vars(self).items() if not k.startswith("_skl")})
        return local

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags

    def _check_supported(self, y: Any, groups: Any) -> None:
        use_validation = "To choose the validation rows, pass X_val and y_val."
        refusals = {
            f"loss={self.loss!r}": (
                objective_class(self.loss).needs_line_search,
                "Its leaf values need a line search. Choose a smooth built-in loss.",
            ),
            "an estimator as init": (hasattr(self.init, "fit"), "Use None or 'zero'."),
            "offset_column": (
                self.offset_column is not None,
                "For counts, pass the rate as y and the exposure as sample_weight.",
            ),
            "scoring": (self.scoring != "loss", "Leave it at 'loss'."),
            "multilabel targets": (
                is_classifier(self) and getattr(y, "ndim", 1) > 1 and y.shape[1] > 1,
                "Fit one model per label.",
            ),
            "cv": (not is_default(self.cv), use_validation),
            "groups": (groups is not None, use_validation),
            "category_pairs=True": (
                self.category_pairs not in ("auto", False),
                "Add the pairs that you need to X, as text columns.",
            ),
            "ccp_alpha": (self.ccp_alpha > 0, "Use min_impurity_decrease."),
            "min_weight_fraction_leaf": (
                self.min_weight_fraction_leaf > 0,
                "Use min_samples_leaf.",
            ),
        }
        for name, (is_used, advice) in refusals.items():
            if is_used:
                raise ValueError(f"{type(self).__name__} does not support {name}. {advice}")

    def _keep_finished_rounds(self, booster: TreeBooster | None, keep_fit: bool) -> str:
        """After a worker is lost: keep only what a warm start may resume. Returns advice.

        The model of an unrelated earlier fit goes, even if no round was finished to replace it.
        """
        with self._all_or_nothing(keep_fit):
            if booster is not None and booster.history:
                self._assign(booster.result(booster.history))
        if not self.__sklearn_is_fitted__():
            return "No round was finished, so the estimator is not fitted. Call fit again."
        return (
            f"The estimator has the {self.n_estimators_} rounds that were finished. To resume, set "
            "warm_start=True and n_estimators to the total number of rounds, and call fit again."
        )

    def _predict(self, method: str, X: Any) -> Any:
        """Call a prediction method, lazily if X is a Dask collection."""
        if not isinstance(X, COLLECTIONS):
            return getattr(self._local_class, method)(self, X)
        model = self._fitted_model()
        raw = model.sum.baseline_scores(1)
        like = model.predictions(raw) if method == "predict" else rows_first(raw)
        like = model.probabilities(raw) if method.endswith("proba") else like
        return predict_lazily(self._for_tasks(), method, X, like, model.classes)

    def _for_tasks(self) -> Any:
        """A local copy with one thread, since Dask already runs a task on each of its threads."""
        return self.to_local().set_params(n_jobs=1)

    def _read(self, X: Any) -> NewRows:
        if isinstance(X, COLLECTIONS):
            raise TypeError(
                "This method would bring all of X to the client. Pass rows that are in memory, or "
                "map the method of to_local() over the partitions."
            )
        return super()._read(X)


class DaskGradientBoostingClassifier(BaseDaskBoosting, GradientBoostingClassifier):
    """Gradient-boosted trees for classification, on a Dask DataFrame or Array.

    The rows stay on their workers. The parameters and attributes are those of
    :class:`~sklearn_ensembles.GradientBoostingClassifier`, with these differences:

    - ``n_estimators="auto"`` fits a single model with early stopping, without cross-validation.
    - ``n_jobs`` is the number of threads per worker. ``None`` means the worker's own thread count.
    - These are not supported, and raise an error: ``loss="hinge"`` and custom losses, which need a
      line search; an estimator as ``init``; ``cv``; ``groups``; ``offset_column``; ``scoring``;
      multilabel targets; ``category_pairs=True``; ``ccp_alpha``; ``min_weight_fraction_leaf``; and
      sparse chunks.
    - Predictions for a Dask collection are a lazy collection of the same kind.

    Examples
    --------
    >>> import dask.array as da
    >>> from distributed import Client
    >>> from sklearn_ensembles.dask import DaskGradientBoostingClassifier
    >>> X = da.arange(100, chunks=50).reshape(-1, 1)
    >>> model = DaskGradientBoostingClassifier(n_estimators=10, learning_rate=0.5)
    >>> with Client(
    ...     processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ... ):
    ...     model.fit(X, X[:, 0] >= 50).predict(X[[10, 90]]).compute()
    array([False,  True])
    """

    _local_class = GradientBoostingClassifier

    def predict(self, X: Any) -> Any:
        """The most likely class of each row."""
        return self._predict("predict", X)

    def decision_function(self, X: Any) -> Any:
        """The raw scores: one per row for two classes, otherwise one per row and class."""
        return self._predict("decision_function", X)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class, in the order of ``classes_``."""
        return self._predict("predict_proba", X)

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of ``predict_proba``."""
        return self._predict("predict_log_proba", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Dask collections are scored on their workers."""
        if not isinstance(X, COLLECTIONS):
            return super().score(X, y, sample_weight)
        return accuracy(self._for_tasks(), X, y, sample_weight)


class DaskGradientBoostingRegressor(BaseDaskBoosting, GradientBoostingRegressor):
    """Gradient-boosted trees for regression, on a Dask DataFrame or Array.

    The rows stay on their workers. The parameters and attributes are those of
    :class:`~sklearn_ensembles.GradientBoostingRegressor`, with these differences:

    - ``n_estimators="auto"`` fits a single model with early stopping, without cross-validation.
    - ``n_jobs`` is the number of threads per worker. ``None`` means the worker's own thread count.
    - These are not supported, and raise an error: ``"absolute_error"``, ``"huber"``, ``"quantile"``
      and custom losses, which need a line search; an estimator as ``init``; ``cv``; ``groups``;
      ``offset_column``; ``scoring``; NaN in a multi-output y; ``category_pairs=True``;
      ``ccp_alpha``; ``min_weight_fraction_leaf``; and sparse chunks.
    - Predictions for a Dask collection are a lazy collection of the same kind.

    Examples
    --------
    >>> import dask.array as da
    >>> from distributed import Client
    >>> from sklearn_ensembles.dask import DaskGradientBoostingRegressor
    >>> X = da.arange(100, chunks=50).reshape(-1, 1)
    >>> model = DaskGradientBoostingRegressor(n_estimators=10, learning_rate=0.5)
    >>> with Client(
    ...     processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ... ):
    ...     model.fit(X, X[:, 0] // 50 + 1).predict(X[[10, 90]]).compute().round(1)
    array([1., 2.])
    """

    _local_class = GradientBoostingRegressor

    def predict(self, X: Any) -> Any:
        """The predictions, of shape (n_samples,), or (n_samples, n_outputs) for multi-output y."""
        return self._predict("predict", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the outputs. Dask collections are scored on their workers."""
        if not isinstance(X, COLLECTIONS):
            return super().score(X, y, sample_weight)
        return r2(self._for_tasks(), X, y, sample_weight)
