"""The bagging estimators."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..._core.types import Array, Floats, Ints
from ..._data.dataset import Dataset
from ..._estimator import SequentialEnsemble
from ..._members.fitting import draw_seed
from ..._members.libraries import learner_of, tags_of
from ..._model.member_models import Vote
from ..._runtime.parameters import (
    BOOLEAN,
    COLLECTION,
    ESTIMATOR,
    Constraints,
    config_from,
    fraction,
    integer,
    store_parameters,
)
from ..._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from ...losses._links import rows_first
from ..base import MEMBER_CONSTRAINTS, NAMED_LIST, VotingEnsemble, is_named_list, read_for_members
from .learner import BaggingConfig, BaggingResult, draw_rows, train_bag

CONSTRAINTS: Constraints = {
    "estimator": [None, ESTIMATOR, NAMED_LIST],
    "n_estimators": [integer(1)],
    "max_samples": [None, integer(1), fraction("(0, inf)")],
    "max_features": [integer(1), fraction("(0, 1]")],
    "bootstrap": [BOOLEAN],
    "bootstrap_features": [BOOLEAN],
    "oob_score": [BOOLEAN],
    "warm_start": [BOOLEAN],
    "weights": [None, "greedy", COLLECTION],
    **MEMBER_CONSTRAINTS,
}


class BaseBagging(VotingEnsemble, SequentialEnsemble):
    _list_parameter = "estimator"
    _fit_state: dict[str, Any]  # the "seed", and for each member one of the "samplers"

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit each member on its own random sample. If the fit fails, the estimator is unchanged.

        Parameters
        ----------
        X : whatever the members take
            A data frame, an array of any shape, a sparse matrix or a list. The members get it in
            the same form.
        y : array-like of shape (n_samples,)
            The targets. For multi-output regression, shape (n_samples, n_outputs).
        sample_weight : array-like of shape (n_samples,), default=None
            The relative probability of drawing each row. With ``bootstrap=False``, rows are drawn
            uniformly and the weights are passed to the members. Rows of weight zero are left out.
        groups : array-like of shape (n_samples,), default=None
            Group labels. Whole groups are then drawn instead of rows, so a group is either in the
            sample or out of bag.
        **fit_params
            Metadata for the members that request them. Needs scikit-learn's metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        weights = None if isinstance(self.weights, str) else self._given_weights(self.weights)
        earlier = self._members if self.warm_start and self.__sklearn_is_fitted__() else []
        X = self._check_X(X) if earlier else X
        with self._fitter(X, y, sample_weight, groups, fit_params, bool(earlier)) as fitter:
            seed = self._fit_state["seed"] if earlier else draw_seed(self.random_state)
            config = config_from(BaggingConfig, vars(self), seed=seed, weights=weights)
            kinds = self._tasks(replace(fitter.data, weight=None), fit_params)
            self._assign(train_bag(config, kinds, earlier, fitter))
        return self

    @property
    def estimators_samples_(self) -> list[Ints]:
        """The rows drawn for each member. They are recomputed on each access, not stored."""
        check_is_fitted(self)
        return [
            np.repeat(
                np.arange(sampler.n_rows), draw_rows(sampler, self._fit_state["seed"], member.name)
            )
            for member, sampler in zip(self._members, self._fit_state["samplers"], strict=True)
        ]

    @property
    def estimators_features_(self) -> list[Ints]:
        """The columns drawn for each member. Empty if X is not a table."""
        check_is_fitted(self)
        every = np.arange(getattr(self, "n_features_in_", 0))
        return [every if m.columns is None else m.columns for m in self._members]

    def _templates(self) -> dict[str, Any]:
        if is_named_list(self.estimator):
            return super()._templates()
        estimator = self.estimator
        if estimator is None:
            for_classes = isinstance(self, ClassifierMixin)
            estimator = DecisionTreeClassifier() if for_classes else DecisionTreeRegressor()
        return {type(learner_of(estimator)).__name__: estimator}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.warm_start and (self.oob_score or isinstance(self.weights, str)):
            raise ValueError(
                "oob_score and weights='greedy' need all members to be fitted on the same data, "
                "which warm_start cannot ensure. Set warm_start=False. To compare ensemble "
                "sizes, read oob_scores_ of one fit."
            )

    def _read_training(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Dataset:
        if is_classifier(self):
            data = super()._read_training(X, y, sample_weight, groups)
        else:
            # A search's tags do not say if it is multi-output, so the members check such a y.
            several = np.asarray(y).shape[1:] > (1,) or get_tags(self).target_tags.multi_output
            data = read_for_members(
                X, y, sample_weight, groups, has_classes=False, multi_output=several
            )
        return self._for_warm_start(data) if self.__sklearn_is_fitted__() else data

    def _for_warm_start(self, data: Dataset) -> Dataset:
        """Check that the data and parameters suit the fitted members, and use their classes."""
        kinds = list(dict.fromkeys(member.kind for member in self._members))
        if kinds != list(self._templates()):
            raise ValueError(
                f"warm_start cannot change the base estimators, which were {kinds}. Set "
                "warm_start=False."
            )
        if data.classes is None:
            return data
        if new := sorted(set(data.classes.tolist()) - set(self.classes_.tolist())):
            raise ValueError(f"warm_start cannot add the labels {new[:5]}. Set warm_start=False.")
        return data.with_classes([self.classes_])

    def _assign(self, result: BaggingResult) -> None:
        vote, seed, sampler, oob_outputs, oob_scores = result
        samplers = self._fit_state["samplers"] if self.__sklearn_is_fitted__() else []
        samplers = samplers + [sampler] * (len(vote.members) - len(samplers))
        self._fit_state, self.weights_ = {"seed": seed, "samplers": samplers}, vote.weights
        self._set_members(vote.members, vote.schema, vote.classes)
        self.estimator_ = self._listed() or next(iter(self._templates().values()))
        outputs_name = "oob_decision_function_" if is_classifier(self) else "oob_prediction_"
        for name in ("oob_score_", "oob_scores_", outputs_name):
            self.__dict__.pop(name, None)
        if oob_scores is not None:
            self.oob_scores_, self.oob_score_ = oob_scores, float(oob_scores[-1])
            setattr(self, outputs_name, oob_outputs)

    def _vote(self, X: Any, method: str, params: Mapping[str, Any]) -> tuple[Vote, Floats]:
        """The model and its raw scores, with the metadata that members request for this method."""
        model = self._fitted_model()  # once, since it is put together each time
        rows = model.read(X, type(self).__name__)
        if method == "decision_function":
            model = model.for_decisions()
        if params:
            model = replace(model, params=self._route(method, params))
        return model, model.scores(rows, self.n_jobs)


def _has_margins(ensemble: "BaggingClassifier") -> bool:
    kinds = ensemble._templates().values()
    return ensemble.estimator is not None and all(hasattr(k, "decision_function") for k in kinds)


class BaggingClassifier(ClassifierMixin, BaseBagging):
    """A vote of classifiers that are each fitted on a random sample of the rows and columns.

    Parameters
    ----------
    estimator : estimator or list of (str, estimator), default=None
        The base estimator, or a list of named base estimators that are each bagged. ``None`` is a
        decision tree. A base estimator wrapped in ``FrozenEstimator`` is not refitted, and one set
        to ``"drop"`` is left out.
    n_estimators : int, default=10
        The number of members per base estimator.
    max_samples : int or float, default=None
        The number (int) or fraction (float) of rows to draw for each member. ``None`` draws as many
        rows as X has. With ``bootstrap``, the sample may be larger than X.
    max_features : int or float, default=1.0
        The number (int) or fraction (float) of columns to draw for each member.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether columns are drawn with replacement.
    oob_score : bool, default=False
        Whether to compute out-of-bag predictions and scores: each row is predicted by the members
        that were not trained on it.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted members, and adds new ones up to ``n_estimators``.
    weights : array-like or "greedy", default=None
        One weight per base estimator, dropped ones included. ``None`` weights all members equally.
        ``"greedy"`` chooses one weight per member, by forward selection on the out-of-bag loss.
        ``predict`` skips members of weight zero.
    n_jobs : int, default=None
        The number of members that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the members on the cluster.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        Seeds the samples and every member. ``memory`` can reuse a member only if this is set.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.
    voting : "soft" or "hard", default="soft"
        ``"soft"`` averages the probabilities, and ``"hard"`` counts the predicted labels. In a soft
        vote, a member without ``predict_proba`` gives its predicted label probability 1.
    balanced : bool, default=False
        Whether each sample has the same number of rows of each class. With ``max_samples=None``,
        that number is the size of the smallest class. The predicted probabilities then assume
        equally frequent classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes_,)
        The sorted labels.
    n_classes_ : int
        The number of classes.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes_)
        With ``oob_score``: each row's out-of-bag probabilities. NaN for a row that was in every
        sample.
    estimator_ : estimator or list of (str, estimator)
        The base estimator, or the list of named base estimators.
    estimators_ : list of estimators
        The fitted members: the first of each base estimator, then the second of each, and so on.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name, as in ``"knn_0"``.
    estimators_samples_ : list of ndarray
        The rows drawn for each member.
    estimators_features_ : list of ndarray
        The columns drawn for each member.
    weights_ : ndarray of shape (n_members,)
        The weight of each member of ``estimators_``. The weights sum to 1.
    oob_score_ : float
        With ``oob_score``: the accuracy of the out-of-bag predictions. With ``weights="greedy"`` it
        is slightly optimistic, since the same rows chose the weights.
    oob_scores_ : ndarray of shape (n_estimators,)
        With ``oob_score``: the out-of-bag score with 1, 2, ... members per base estimator.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn_ensembles import BaggingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> kinds = [("bayes", GaussianNB()), ("knn", KNeighborsClassifier())]
    >>> bag = BaggingClassifier(kinds, n_estimators=5, random_state=0).fit(X, y)
    >>> len(bag.estimators_), bag.predict(X[[0, 60, 120]])
    (10, array([0, 1, 2]))
    """

    _constraints: ClassVar[Constraints] = {
        "voting": ["soft", "hard"],
        "balanced": [BOOLEAN],
        **CONSTRAINTS,
    }

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        voting: str = "soft",
        balanced: bool = False,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        weights: Any = None,
        n_jobs: int | None = None,
        memory: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    def predict(self, X: Any, **params: Any) -> Array:
        """The most likely class. `params` are metadata to route to the members."""
        model, raw = self._vote(X, "predict", params)
        return model.predictions(raw)

    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """The mean probability, or the fraction of a hard vote, of each class in ``classes_``."""
        model, raw = self._vote(X, "predict_proba", params)
        return model.probabilities(raw)

    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """The logarithm of ``predict_proba``."""
        model, raw = self._vote(X, "predict_log_proba", params)
        with np.errstate(divide="ignore"):
            return np.log(model.probabilities(raw))

    @available_if(_has_margins)
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """The weighted mean of the members' decision functions."""
        return rows_first(self._vote(X, "decision_function", params)[1])

    def _calls(self, name: str, estimator: Any) -> dict[str, str]:
        is_soft = self.voting == "soft" and hasattr(estimator, "predict_proba")
        callers = ("predict", "predict_proba", "predict_log_proba")
        votes = dict.fromkeys(callers, "predict_proba" if is_soft else "predict")
        return {"fit": "fit", "decision_function": "decision_function", **votes}


class BaggingRegressor(RegressorMixin, BaseBagging):
    """A mean or median of regressors that are each fitted on a random sample of the data.

    Parameters
    ----------
    estimator : estimator or list of (str, estimator), default=None
        The base estimator, or a list of named base estimators that are each bagged. ``None`` is a
        decision tree. A base estimator wrapped in ``FrozenEstimator`` is not refitted, and one set
        to ``"drop"`` is left out.
    n_estimators : int, default=10
        The number of members per base estimator.
    max_samples : int or float, default=None
        The number (int) or fraction (float) of rows to draw for each member. ``None`` draws as many
        rows as X has. With ``bootstrap``, the sample may be larger than X.
    max_features : int or float, default=1.0
        The number (int) or fraction (float) of columns to draw for each member.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether columns are drawn with replacement.
    oob_score : bool, default=False
        Whether to compute out-of-bag predictions and scores: each row is predicted by the members
        that were not trained on it.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted members, and adds new ones up to ``n_estimators``.
    weights : array-like or "greedy", default=None
        One weight per base estimator, dropped ones included. ``None`` weights all members equally.
        ``"greedy"`` chooses one weight per member, by forward selection on the out-of-bag loss.
        ``predict`` skips members of weight zero.
    n_jobs : int, default=None
        The number of members that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the members on the cluster.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        Seeds the samples and every member. ``memory`` can reuse a member only if this is set.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.
    voting : "mean" or "median", default="mean"
        How the members' predictions are combined.

    Attributes
    ----------
    oob_prediction_ : ndarray of the shape of y
        With ``oob_score``: each row's out-of-bag prediction. NaN for a row that was in every
        sample.
    estimator_ : estimator or list of (str, estimator)
        The base estimator, or the list of named base estimators.
    estimators_ : list of estimators
        The fitted members: the first of each base estimator, then the second of each, and so on.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name, as in ``"knn_0"``.
    estimators_samples_ : list of ndarray
        The rows drawn for each member.
    estimators_features_ : list of ndarray
        The columns drawn for each member.
    weights_ : ndarray of shape (n_members,)
        The weight of each member of ``estimators_``. The weights sum to 1.
    oob_score_ : float
        With ``oob_score``: the R² of the out-of-bag predictions. With ``weights="greedy"`` it is
        slightly optimistic, since the same rows chose the weights.
    oob_scores_ : ndarray of shape (n_estimators,)
        With ``oob_score``: the out-of-bag score with 1, 2, ... members per base estimator.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_ensembles import BaggingRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> bag = BaggingRegressor(LinearRegression(), 20, oob_score=True, random_state=0)
    >>> round(bag.fit(X, y).oob_score_, 1)
    0.5
    """

    _constraints: ClassVar[Constraints] = {"voting": ["mean", "median"], **CONSTRAINTS}

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        voting: str = "mean",
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        weights: Any = None,
        n_jobs: int | None = None,
        memory: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any, **params: Any) -> Floats:
        """The members' weighted mean or median. `params` are metadata to route to them."""
        return rows_first(self._vote(X, "predict", params)[1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        known = filter(None, map(tags_of, self._templates().values()))
        tags.target_tags.multi_output = all(own.target_tags.multi_output for own in known)
        return tags

    def _calls(self, name: str, estimator: Any) -> dict[str, str]:
        return {"fit": "fit", "predict": "predict"}
