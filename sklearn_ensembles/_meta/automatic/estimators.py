"""The automatic ensembles."""

import math
from collections.abc import Callable
from copy import copy
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Bunch, Tags

from ..._boosting.scoring import SCORER, scorer_on
from ..._core.types import Array, Floats
from ..._data.dataset import Dataset
from ..._data.held_out import CV
from ..._members.fitting import draw_seed
from ..._runtime.environment import count_threads
from ..._runtime.parameters import (
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    Constraints,
    is_integer,
    number,
    store_parameters,
)
from ...losses._links import Link
from ..base import NAMED_LIST, MemberEnsemble
from .features import TextReader
from .learner import AutoConfig, AutoResult, train_automatic
from .portfolio import NAMES


class BaseAutoEnsemble(MemberEnsemble):
    _constraints: ClassVar[Constraints] = {
        "time_limit": [None, number("(0, inf]")],
        "scoring": [None, *SCORER],
        "cv": CV,
        "estimators": [None, NAMED_LIST],
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }
    _own_members = (*NAMES, "ensemble")
    _reader_class = TextReader

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the members and choose their weights. If the fit fails, the estimator is unchanged.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers, categories, free text, dates and missing values, with no preprocessing.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.
        groups : array-like of shape (n_samples,), default=None
            Rows of the same group, such as a customer, stay in the same fold.

        Returns
        -------
        self
        """
        start = monotonic()
        self._check_parameters()
        with self._fitting(X, y, False, sample_weight=sample_weight) as progress:
            data = self._reader().read(X, y, sample_weight, groups)
            state = self.random_state
            config = AutoConfig(
                cv=self.cv,
                tasks=list(self._tasks(data, {}).values()),
                score=None if self.scoring is None else self._score_on,
                # With these, the first member is what gradient boosting fits with the same seed.
                seed=int(state) if is_integer(state) else draw_seed(state),
                fold_seed=self._draw_seed(),
                n_threads=count_threads(self.n_jobs),
                start=start,
                time_limit=self.time_limit or math.inf,
            )
            self._assign(train_automatic(config, data, progress))
        return self

    @property
    def estimators_(self) -> list[Self]:  # type: ignore[override]
        """The members with a nonzero weight. Each is a fitted ensemble of that member alone."""
        return list(self.named_estimators_.values())

    @property
    def named_estimators_(self) -> Bunch:
        """The members with a nonzero weight, by name."""
        members = Bunch()
        for model in self._fitted_model().each_member():
            name = model.members[0].name
            line = np.flatnonzero(self.leaderboard_["member"] == name).repeat(2)
            own = {title: column[line] for title, column in self.leaderboard_.items()}
            own |= {"member": np.array([name, "ensemble"]), "weight": np.ones(2)}
            members[name] = copy(self)
            members[name]._assign(AutoResult(model, own))
        return members

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _assign(self, result: AutoResult) -> None:
        self._set_model(result.model)
        self.weights_, self.leaderboard_ = result.model.weights.copy(), result.leaderboard

    def _score_on(self, rows: Dataset) -> Callable[[Floats], float]:
        score = scorer_on(self, Link(), rows)
        # Of two classes, the raw score is the probability of the second.
        first = 1 if rows.n_classes == [2] else 0
        return lambda outputs: score(np.atleast_2d(outputs.T)[first:])


class AutoEnsembleClassifier(ClassifierMixin, BaseAutoEnsemble):
    """A weighted average of several kinds of classifier, with no hyperparameters to tune.

    It cross-validates several forms of gradient boosting, extra trees, a linear model and a neural
    network, and keeps the members that together give the lowest out-of-fold loss. It also reads
    free text and dates. On average it is the most accurate classifier of this package, and takes
    much longer to fit than gradient boosting.

    Parameters
    ----------
    time_limit : float, default=None
        The time budget of ``fit``, in seconds. Members that would not finish in time are skipped,
        so the result then depends on the machine. Reading X and the first boosting round always
        run, so there is always a model, and a very short limit can be exceeded.
    scoring : str or callable, default=None
        A scikit-learn scorer or its name, by which the weights are chosen. ``None`` is log loss.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        The cross-validation folds that all members share, as in gradient boosting. By default there
        are six, or fewer on a large table, and they keep groups or related rows together.
    estimators : list of (str, estimator), default=None
        Your own members, which compete with the built-in members on the same folds. They get X
        unchanged. A ``FrozenEstimator`` must have been trained on other rows.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 use all available cores.
    random_state : int or RandomState, default=None
        Seeds the folds and the members. Without a ``time_limit``, the same seed always gives the
        same model.
    verbose : int or bool, default=0
        Whether to show a progress bar. Needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    estimators_ : list of estimators
        The members with a nonzero weight. Each is a fitted ensemble of that member alone.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name.
    weights_ : ndarray of shape (n_members,)
        The weight of each member of ``estimators_``. The weights sum to 1.
    leaderboard_ : dict of ndarray
        A table with a row for each member that was tried, and a last row for the ensemble. Its
        columns are ``member``, ``weight``, ``out_of_fold_loss``, ``fit_time`` in seconds and, with
        ``scoring``, ``out_of_fold_score``. The same folds choose the rounds and the weights, so the
        losses are slightly optimistic. ``inspection.member_report`` prints the table.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import AutoEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> AutoEnsembleClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        *,
        time_limit: float | None = None,
        scoring: Any = None,
        cv: Any = "auto",
        estimators: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any) -> Array:
        """The most likely class of each row."""
        return self._fitted_model().predictions(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the members' probabilities, in the order of ``classes_``."""
        return self._fitted_model().probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class AutoEnsembleRegressor(RegressorMixin, BaseAutoEnsemble):
    """A weighted average of several kinds of regressor, with no hyperparameters to tune.

    It cross-validates several forms of gradient boosting, extra trees, a linear model and a neural
    network, and keeps the members that together give the lowest out-of-fold loss. It also reads
    free text and dates. On average it is the most accurate regressor of this package, and takes
    much longer to fit than gradient boosting.

    Parameters
    ----------
    time_limit : float, default=None
        The time budget of ``fit``, in seconds. Members that would not finish in time are skipped,
        so the result then depends on the machine. Reading X and the first boosting round always
        run, so there is always a model, and a very short limit can be exceeded.
    scoring : str or callable, default=None
        A scikit-learn scorer or its name, by which the weights are chosen. ``None`` is the mean
        squared error.
    cv : int, splitter, list of splits, "auto" or None, default="auto"
        The cross-validation folds that all members share, as in gradient boosting. By default there
        are six, or fewer on a large table, and they keep groups or related rows together.
    estimators : list of (str, estimator), default=None
        Your own members, which compete with the built-in members on the same folds. They get X
        unchanged. A ``FrozenEstimator`` must have been trained on other rows.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 use all available cores.
    random_state : int or RandomState, default=None
        Seeds the folds and the members. Without a ``time_limit``, the same seed always gives the
        same model.
    verbose : int or bool, default=0
        Whether to show a progress bar. Needs the ``progress`` extra.

    Attributes
    ----------
    estimators_ : list of estimators
        The members with a nonzero weight. Each is a fitted ensemble of that member alone.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name.
    weights_ : ndarray of shape (n_members,)
        The weight of each member of ``estimators_``. The weights sum to 1.
    leaderboard_ : dict of ndarray
        A table with a row for each member that was tried, and a last row for the ensemble. Its
        columns are ``member``, ``weight``, ``out_of_fold_loss``, ``fit_time`` in seconds and, with
        ``scoring``, ``out_of_fold_score``. The same folds choose the rounds and the weights, so the
        losses are slightly optimistic. ``inspection.member_report`` prints the table.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ensembles import AutoEnsembleRegressor
    >>> X = np.random.default_rng(0).uniform(size=(200, 2))
    >>> model = AutoEnsembleRegressor(random_state=0).fit(X, X @ [10, 20])
    >>> model.predict([[0.5, 0.25]]).round()
    array([10.])
    """

    def __init__(
        self,
        *,
        time_limit: float | None = None,
        scoring: Any = None,
        cv: Any = "auto",
        estimators: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any) -> Floats:
        """The weighted mean of the members' predictions."""
        return self._fitted_model().predictions(self._scores(X))
