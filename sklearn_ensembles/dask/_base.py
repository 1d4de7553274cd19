"""The distributed fit, as a list of steps."""

from typing import Any, ClassVar, Self

import numpy as np
from distributed import get_client
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._boosting import recipe
from .._boosting.reporting import Monitor, Reporter
from .._boosting.run import Draws, RoundLosses, Start
from .._boosting.tree_boosting import BaseGradientBoosting
from .._boosting.tree_settings import TreeSettings
from .._core.draws import derive_key
from .._input.categories import large_columns
from .._input.dataset import Dataset
from .._input.held_out import nothing_to_hold_out
from .._input.table import Table
from .._utils.progress import watching
from .._utils.state import all_or_nothing
from .._utils.types import Array, Floats, Ints
from ..losses._objective import Objective
from . import _reading
from ._crew import Crew, Piece, WorkerLostError, crew_for
from ._held_out import hold_out, with_related_rows
from ._partitions import COLLECTIONS, partitions_of
from ._predicting import predict_lazily
from ._reading import SUFFIX, TRAIN, VALIDATION
from ._refusals import refuse_what_needs_the_rows
from ._run import ClusterRun
from ._schema import learn_schema
from ._spread import Spread
from ._weights import weighted_means, with_relative_weights

# With fewer, one split cannot tell one number of rounds from another, and there are no folds here.
MIN_ROWS_TO_FIND_ROUNDS = 60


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
            Numbers, text, categories, times and missing values, as they are.
        y : Dask collection of shape (n_samples,)
            The targets, partitioned like X. A regressor also takes shape (n_samples, n_outputs).
        sample_weight : Dask collection of shape (n_samples,), default=None
            Relative weights, partitioned like X. A row of weight zero is left out.
        monitor : callable, default=None
            Called after each round as ``monitor(round, estimator, info)``. Returning true ends
            the fit. ``info["losses"]`` holds the round's losses.
        groups : None
            Not supported. Hold whole groups out with ``X_val``.
        X_val, y_val, sample_weight_val : like X, y and sample_weight, default=None
            Rows on which to stop early.

        Returns
        -------
        self

        Raises
        ------
        WorkerLostError
            If a worker dies. The estimator then has the rounds that were finished. If there are
            none, and after any other failure, it stays as it was.
        """
        is_new = self._check_request(X_val, y_val, sample_weight_val)
        refuse_what_needs_the_rows(self, groups)
        tables = {TRAIN: partitions_of(X, y, sample_weight)}
        if X_val is not None:
            tables[VALIDATION] = partitions_of(X_val, y_val, sample_weight_val, "_val")
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        with all_or_nothing(self, keep_fit=not is_new):
            model_before = vars(self).get("_model")
            try:
                with (
                    watching(self, X, y, sample_weight=sample_weight, **held_out) as progress,
                    crew_for(get_client(), tables, self.n_jobs) as crew,
                ):
                    self._fit_on(crew, X_val is not None, is_new, Reporter(self, progress, monitor))
                return self
            except WorkerLostError as error:
                if vars(self).get("_model") is model_before:
                    error.add_note("No round was finished, so the estimator is as it was.")
                    raise
                loss = error
        loss.add_note(
            f"The estimator has the {self.n_estimators_} rounds that were finished. To go on, set "
            "warm_start=True and n_estimators to the rounds to have in all, and fit again."
        )
        raise loss

    def to_local(self) -> Any:
        """The fitted model as the ordinary estimator, which needs no Dask."""
        check_is_fitted(self)
        local = self._local_class()
        # scikit-learn keeps the callbacks under this prefix. They watched a fit that is over.
        vars(local).update({k: v for k, v in vars(self).items() if not k.startswith("_skl")})
        return local

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _learn_targets(self, given: Spread, is_new: bool) -> Spread:
        """The rows with their final weights. For a new model, first learn what y is."""
        return given

    def _fit_on(self, crew: Crew, has_validation: bool, is_new: bool, reporter: Reporter) -> None:
        train = self._read_spread(crew, TRAIN, is_new)
        objective = self._set_objective(is_new)
        _reading.check_targets(train, objective)
        validation = None
        if has_validation:
            validation = self._read_spread(crew, VALIDATION, is_new=False)
            _reading.check_targets(validation, objective)

        n_rows = train.n_rows
        size = recipe.Size(n_rows, int(train.add_exact(_count_by_kind).max()))
        is_automatic = (
            self.n_estimators == "auto" and not has_validation and self.n_iter_no_change is None
        )
        holds_out = validation is None and (is_automatic or self.n_iter_no_change is not None)
        if holds_out or large_columns(self._schema.n_levels):
            train = with_related_rows(train)
        if holds_out:
            train, validation = self._hold_out_spread(train, size, is_automatic)
        train = with_relative_weights(train)
        validation = validation and with_relative_weights(validation)
        means = weighted_means(train, Dataset.as_quantities)[:, None]

        given = self.get_params(deep=False)
        if not is_automatic:
            parameters = recipe.plain(given, n_rows, self._classes)
        elif validation is None:
            parameters = recipe.unvalidated(given, n_rows, self._classes)
        else:
            n_classes = 1 if self._classes is None else len(self._classes)
            unit = objective.hessian_unit(means, None)
            parameters = recipe.searched(given, objective, size, n_classes, unit)[0]
        start = self._new_start(objective, means) if is_new else self._fitted_start()
        self._boost_on(train, validation, objective, parameters, start, is_automatic, reporter)

    def _read_spread(self, crew: Crew, name: str, is_new: bool) -> Spread:
        given = _reading.read(crew, name, self.__sklearn_tags__().target_tags.multi_output)
        n_outputs = _reading.count_outputs(given)
        if is_new:
            self.n_outputs_ = n_outputs
        elif n_outputs != self.n_outputs_:
            raise ValueError(
                f"y{SUFFIX[name]} has {n_outputs} outputs, but the model has {self.n_outputs_}. "
                "Pass the same outputs."
            )
        given = self._learn_targets(given, is_new)
        if is_new:
            self._set_schema(learn_schema(given, self.categorical_features))
        return _reading.encode(given, self._schema, self._classes, type(self).__name__)

    def _hold_out_spread(
        self, data: Spread, size: recipe.Size, is_automatic: bool
    ) -> tuple[Spread, Spread | None]:
        key = derive_key(self._key, Draws.HELD_OUT)
        if is_automatic and data.n_rows >= MIN_ROWS_TO_FIND_ROUNDS:
            return hold_out(data, size.held_out_fraction, key)
        if self.n_iter_no_change is None:
            return data, None
        train, validation = hold_out(data, self.validation_fraction, key)
        if validation is None:
            raise nothing_to_hold_out("n_iter_no_change")
        return train, validation

    def _new_start(self, objective: Objective, means: Floats) -> Start:
        """The best constant of each loss that is allowed here follows from the mean target."""
        if self.init is None:
            return Start(None, objective.baseline(means, None))
        return Start(self.init, np.zeros(len(means)))

    def _boost_on(
        self,
        train: Spread,
        validation: Spread | None,
        objective: Objective,
        parameters: dict[str, Any],
        start: Start,
        is_automatic: bool,
        reporter: Reporter,
    ) -> None:
        n_classes = None if self._classes is None else [len(self._classes)]
        settings = TreeSettings(parameters, self._schema, n_classes)
        plan = self._plan(objective, settings["learning_rate"], n_threads=1)
        earlier = self._model if start.n_rounds else None
        run = ClusterRun(plan, settings, train, validation is not None, start, earlier)
        stopping = None
        if is_automatic and run.has_validation:
            stopping = recipe.stopping_rule(plan, self.tol, run.validation_loss())

        def keep(history: list[RoundLosses], model: Self) -> None:
            model._keep_run(run, run.grown, earlier, history)

        try:
            self._boost(run, settings["n_estimators"], reporter, keep, stopping)
        except WorkerLostError:
            if run.history:
                keep(run.history, self)
            raise

    def _predict_lazily(self, method: str, X: Any, like: Array, columns: Any = None) -> Any:
        return predict_lazily(self._for_tasks(), method, X, like, columns)

    def _for_tasks(self) -> Any:
        """Dask runs as many tasks at once as it has threads, so each gets one."""
        return self.to_local().set_params(n_jobs=1)

    def _read(self, X: Any) -> tuple[Table, int]:
        if isinstance(X, COLLECTIONS):
            raise TypeError(
                "This method would bring all of X to the client. Pass rows that are in memory, or "
                "map the method of to_local() over the partitions."
            )
        return super()._read(X)


def _count_by_kind(piece: Piece) -> Ints:
    return recipe.count_by_kind(piece.rows)
