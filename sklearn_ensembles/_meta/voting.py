"""A vote or average of members that are each fitted on all rows."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin, is_classifier
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._core.types import Array, Floats
from .._data.held_out import CV
from .._members.aggregation import Prediction, Voting, voting_output
from .._members.fitter import Fitter
from .._members.fitting import Task
from .._members.folds import make_folds
from .._members.member import Member, unite_classes
from .._members.weights import greedy_weights
from .._model.member_models import Vote
from .._runtime.parallel import map_members
from .._runtime.parameters import BOOLEAN, COLLECTION, Constraints, store_parameters
from .base import MEMBER_CONSTRAINTS, NAMED_LIST, VotingEnsemble, freeze_named, shared_schema

CONSTRAINTS: Constraints = {
    "estimators": [NAMED_LIST],
    "weights": [None, "greedy", COLLECTION],
    "cv": CV,
    **MEMBER_CONSTRAINTS,
}


def train_vote(tasks: list[Task], weights: Floats, voting: Voting, fitter: Fitter) -> Vote:
    """Fit a member per weight. If a callback stops the fit, the fitted members share the vote."""
    data = fitter.data

    def vote_of(members: list[Member]) -> Vote:
        own = weights[: len(members)]
        own = weights if len(own) == len(weights) else own / own.sum()
        return Vote.of(members, own, voting, data.schema, data.classes_by_output)

    n_tasks = len(weights)
    return vote_of(
        fitter.fit_some(tasks[:n_tasks], n_tasks, lambda n: bool(weights[:n].any()), vote_of)
    )


class BaseVoting(TransformerMixin, VotingEnsemble):
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members. If the fit fails, the estimator is unchanged.

        Parameters
        ----------
        X : whatever the members take
            A data frame, an array of any shape, a sparse matrix or a list. The members get it in
            the same form.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Passed to the members unchanged. It also weights the loss that ``weights="greedy"``
            minimises.
        groups : array-like of shape (n_samples,), default=None
            Group labels for ``cv``, and for the members whose ``fit`` takes groups.
        **fit_params
            Metadata for the members that request them. Needs scikit-learn's metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            self._train(fitter, fit_params, cross_fit=False)
        return self

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Array:
        """Fit the ensemble, and return the members' out-of-fold predictions for X.

        As with scikit-learn's ``TargetEncoder``, the result differs from
        ``fit(X, y).transform(X)``: each row is predicted by models that were not trained on it,
        so y does not leak into the next step of a pipeline. This costs one more fit per member
        and fold of ``cv``, unless ``weights="greedy"`` needs those fits anyway.

        Rows that ``cv`` never validates on, such as the start of a ``TimeSeriesSplit``, are
        predicted by five further folds within the training rows of the first split. Frozen
        members predict X directly, so they must have been trained on other rows.

        Parameters
        ----------
        X, y, sample_weight, groups, **fit_params
            As in ``fit``.

        Returns
        -------
        ndarray
            In the same layout as the result of ``transform``.
        """
        self._check_parameters()
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            return self._as_columns(np.stack(self._train(fitter, fit_params, cross_fit=True)))

    @classmethod
    def from_fitted(cls, members: Any, **params: Any) -> Self:
        """Build a fitted ensemble from fitted models, without data and without refitting them.

        Parameters
        ----------
        members : list of estimators, list of (str, estimator), or dict
            The fitted models. They are wrapped in ``FrozenEstimator``, not copied. Models without a
            name are named by class and position.
        **params
            Other parameters of the ensemble, such as ``weights``.

        Returns
        -------
        estimator
            The fitted ensemble. Neither ``clone`` nor ``fit`` changes its members.

        Examples
        --------
        >>> from sklearn.linear_model import LinearRegression
        >>> from sklearn_ensembles import VotingRegressor
        >>> low, high = (LinearRegression().fit([[0], [1]], y) for y in ([0, 2], [0, 6]))
        >>> VotingRegressor.from_fitted([low, high], weights=[3, 1]).predict([[1]])
        array([3.])
        """
        ensemble = cls(freeze_named(members, "members"), **params)
        ensemble._check_parameters()
        if isinstance(ensemble.weights, str):
            raise ValueError(
                "weights='greedy' needs data. Leave it out here, then call "
                "set_params(weights='greedy').fit(X, y) on rows that the members have not seen."
            )
        trained, weights = ensemble._trained(), ensemble._given_weights(ensemble.weights)
        classes = [unite_classes(m.classes for m in trained)] if is_classifier(ensemble) else []
        ensemble._assign(
            Vote.of(trained, weights, ensemble.voting, shared_schema(trained), classes)
        )
        return ensemble

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of ``transform``. `input_features` is only checked."""
        self._input_names(input_features)
        prefix = type(self).__name__.lower()
        suffixes = self._column_suffixes()
        names = [f"{prefix}_{m.name}{suffix}" for m in self._members for suffix in suffixes]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _train(self, fitter: Fitter, fit_params: dict[str, Any], cross_fit: bool) -> list[Floats]:
        """Fit the vote. With `cross_fit`, return each member's out-of-fold output for all rows."""
        data, is_greedy = fitter.data, isinstance(self.weights, str)
        weights = None if is_greedy else self._given_weights(self.weights)
        tasks = list(self._tasks(data, fit_params).values())
        output = partial(voting_output, voting=self.voting, classes=data.classes)
        folds, outputs = [], []
        if is_greedy or cross_fit:
            folds = make_folds(self.cv, data)
            found = fitter.out_of_fold(tasks, folds, output, may_stop=is_greedy)
            outputs = [own.outputs for own in found]
        if weights is None:
            weights = greedy_weights([Prediction(own) for own in outputs], data, self.voting)
        self._assign(train_vote(tasks, weights, self.voting, fitter))
        if not cross_fit:
            return []
        n_fitted = len(self.estimators_)  # fewer than the tasks if a callback stopped the fit
        return fitter.fill_untested_rows(outputs[:n_fitted], tasks[:n_fitted], folds, output)

    def _as_columns(self, outputs: Floats) -> Array:
        """The result of `transform`, from outputs with the members along the first axis."""
        return outputs.T

    def _column_suffixes(self) -> list[str]:
        """The suffix of each column that a member has in `transform`."""
        return [""]

    def _assign(self, result: Vote) -> None:
        self.weights_ = result.weights
        self._set_members(result.members, result.schema, result.classes)
        self._mark_unfitted_as_dropped()

    def _outputs(self, X: Any) -> Floats:
        """Every member's output, whatever its weight, with the members along the first axis."""
        output = partial(self._fitted_model().output, X=self._check_X(X))
        return np.stack(list(map_members(output, self._members, self.n_jobs)))


def _is_soft(ensemble: "VotingClassifier") -> bool:
    if ensemble.voting != "soft":
        raise AttributeError("A hard vote gives no probabilities; set voting='soft'.")
    return True


class VotingClassifier(ClassifierMixin, BaseVoting):
    """A weighted vote of any classifiers, which may already be fitted.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. A member wrapped in ``FrozenEstimator`` is not refitted, and a member set to
        ``"drop"`` is left out.
    voting : "hard" or "soft", default="hard"
        ``"hard"`` counts the predicted labels, and ``"soft"`` averages the probabilities. A tie
        goes to the first class in ``classes_``.
    flatten_transform : bool, default=True
        Whether ``transform`` of a soft vote returns a 2-D array, with the members' probabilities
        side by side.
    weights : array-like or "greedy", default=None
        One weight per entry of ``estimators``, dropped members included. ``None`` weights all
        members equally. ``"greedy"`` chooses the weights by forward selection on the out-of-fold
        loss. ``predict`` skips members of weight zero.
    cv : int, splitter, list of (train, test), "auto" or None, default=None
        The cross-validation folds of ``weights="greedy"`` and of ``fit_transform``. Otherwise
        unused. An integer is the number of folds; ``None`` and ``"auto"`` mean five. These folds
        are stratified, and keep the ``groups`` passed to ``fit`` together, or without groups,
        related rows such as duplicates.
    n_jobs : int, default=None
        The number of members that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the members on the cluster.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        If given, seeds each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    le_ : LabelEncoder
        Turns the output of a hard vote's ``transform`` back into labels.
    estimators_ : list of estimators
        The fitted members, without the dropped ones.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name.
    weights_ : ndarray of shape (n_members,)
        The weight of each member of ``estimators_``. The weights sum to 1.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklearn_ensembles import VotingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> members = [("bayes", GaussianNB()), ("knn", KNeighborsClassifier())]
    >>> VotingClassifier(members, voting="soft").fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _constraints: ClassVar[Constraints] = {
        "voting": ["hard", "soft"],
        "flatten_transform": [BOOLEAN],
        **CONSTRAINTS,
    }

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: int = False,
        cv: Any = None,
        memory: Any = None,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    @property
    def le_(self) -> LabelEncoder:
        """Turns the output of a hard vote's ``transform`` back into labels."""
        return LabelEncoder().fit(self.classes_)

    def predict(self, X: Any) -> Array:
        """The class with the largest weighted vote."""
        return self._fitted_model().predictions(self._scores(X))

    @available_if(_is_soft)
    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the members' probabilities, in the order of ``classes_``."""
        return self._fitted_model().probabilities(self._scores(X))

    def transform(self, X: Any) -> Array:
        """Each member's predicted classes or probabilities.

        Returns
        -------
        ndarray
            For a hard vote, indices into ``classes_``, of shape (n_samples, n_members). For a
            soft vote, probabilities of shape (n_samples, n_members * n_classes), or
            (n_members, n_samples, n_classes) without ``flatten_transform``.
        """
        return self._as_columns(self._outputs(X))

    def _as_columns(self, outputs: Floats) -> Array:
        if self.voting == "hard":
            return outputs.argmax(axis=2).T
        return np.hstack(list(outputs)) if self.flatten_transform else outputs

    def _column_suffixes(self) -> list[str]:
        if self.voting == "hard":
            return [""]
        if not self.flatten_transform:
            raise ValueError(
                "With flatten_transform=False, transform returns a 3-D array, which has no "
                "column names. Set flatten_transform=True."
            )
        return [str(position) for position in range(len(self.classes_))]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name, estimator in self._templates().items():
            if self.voting == "soft" and not hasattr(estimator, "predict_proba"):
                raise ValueError(
                    f"voting='soft' needs predict_proba, which member {name!r} lacks. Wrap it in "
                    "CalibratedClassifierCV, or set voting='hard'."
                )


class VotingRegressor(RegressorMixin, BaseVoting):
    """A weighted mean or median of any regressors, which may already be fitted.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. A member wrapped in ``FrozenEstimator`` is not refitted, and a member set to
        ``"drop"`` is left out.
    voting : "mean" or "median", default="mean"
        How the members' predictions are combined.
    weights : array-like or "greedy", default=None
        One weight per entry of ``estimators``, dropped members included. ``None`` weights all
        members equally. ``"greedy"`` chooses the weights by forward selection on the out-of-fold
        loss. ``predict`` skips members of weight zero.
    cv : int, splitter, list of (train, test), "auto" or None, default=None
        The cross-validation folds of ``weights="greedy"`` and of ``fit_transform``. Otherwise
        unused. An integer is the number of folds; ``None`` and ``"auto"`` mean five. These folds
        keep the ``groups`` passed to ``fit`` together, or without groups, related rows such as
        duplicates.
    n_jobs : int, default=None
        The number of members that are fitted, or predict, in parallel. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits the members on the cluster.
    memory : str or joblib.Memory, default=None
        A folder or ``joblib.Memory`` that caches fitted members, so that a member with the same
        parameters and training data is fitted only once.
    random_state : int or RandomState, default=None
        If given, seeds each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Whether to show progress bars with the remaining time. Needs the ``progress`` extra.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members, without the dropped ones.
    named_estimators_ : Bunch
        The members of ``estimators_``, by name.
    weights_ : ndarray of shape (n_members,)
        The weight of each member of ``estimators_``. The weights sum to 1.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if all are strings.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_ensembles import VotingRegressor
    >>> members = [("line", LinearRegression()), ("flat", DummyRegressor())]
    >>> VotingRegressor(members).fit([[0], [1], [2]], [0, 2, 4]).predict([[3]])
    array([4.])
    """

    _constraints: ClassVar[Constraints] = {"voting": ["mean", "median"], **CONSTRAINTS}

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "mean",
        weights: Any = None,
        n_jobs: int | None = None,
        verbose: int = False,
        cv: Any = None,
        memory: Any = None,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any) -> Floats:
        """The weighted mean or median of the members' predictions."""
        return self._fitted_model().predictions(self._scores(X))

    def transform(self, X: Any) -> Floats:
        """Each member's predictions, with shape (n_samples, n_members)."""
        return self._as_columns(self._outputs(X))
