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


def train_vote(
    tasks: list[Task], weights: Floats | None, voting: Voting, cv: Any, fitter: Fitter
) -> Vote:
    """Without weights, it finds them out of fold. After a stop, the first few share the vote."""
    data = fitter.data
    if weights is None:
        output = partial(voting_output, voting=voting, classes=data.classes)
        held_out = fitter.out_of_fold(tasks, make_folds(cv, data), output, may_stop=True)
        weights = greedy_weights([Prediction(own.outputs) for own in held_out], data, voting)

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
        """Fit the members. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : whatever the members take
            A frame, an array of any shape, a sparse matrix or a list. They get it as it is.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Handed to the members unchanged. It also weighs the loss of ``weights="greedy"``.
        groups : array-like of shape (n_samples,), default=None
            For ``cv``, and for the members that take groups.
        **fit_params
            Metadata for the members that request them, under metadata routing.

        Returns
        -------
        self
        """
        self._check_parameters()
        weights = None if isinstance(self.weights, str) else self._given_weights(self.weights)
        with self._fitter(X, y, sample_weight, groups, fit_params) as fitter:
            tasks = list(self._tasks(fitter.data, fit_params).values())
            self._assign(train_vote(tasks, weights, self.voting, self.cv, fitter))
        return self

    @classmethod
    def from_fitted(cls, members: Any, **params: Any) -> Self:
        """A ready ensemble of trained models, with no data and no refit.

        Parameters
        ----------
        members : list of estimators, list of (str, estimator), or dict
            They are frozen, not copied. Those without names are named by class and position.
        **params
            Other parameters of the ensemble, such as ``weights``.

        Returns
        -------
        A fitted ensemble. Neither ``clone`` nor ``fit`` changes its members.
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
        names = [f"{prefix}_{m.name}{end}" for m in self._members for end in self._name_ends()]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _name_ends(self) -> list[str]:
        """One for each column that a member has in `transform`."""
        return [""]

    def _assign(self, result: Vote) -> None:
        self.weights_ = result.weights
        self._set_members(result.members, result.schema, result.classes)
        self._mark_unfitted_as_dropped()

    def _outputs(self, X: Any) -> Floats:
        """Of every member, whatever its weight, with the members along the first axis."""
        output = partial(self._fitted_model().output, X=self._check_X(X))
        return np.stack(list(map_members(output, self._members, self.n_jobs)))


def _is_soft(ensemble: "VotingClassifier") -> bool:
    if ensemble.voting != "soft":
        raise AttributeError("A hard vote gives no probabilities; set voting='soft'.")
    return True


class VotingClassifier(ClassifierMixin, BaseVoting):
    """A weighted vote of any classifiers, trained here or elsewhere.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. One in a ``FrozenEstimator`` is not refitted, and ``"drop"`` is left out.
    voting : "hard" or "soft", default="hard"
        Count the predicted labels, or average the probabilities. A tie goes to the first class.
    flatten_transform : bool, default=True
        Whether ``transform`` of a soft vote puts the members' probabilities side by side.
    weights : array-like or "greedy", default=None
        One per listed member. ``"greedy"`` chooses them by forward selection on out-of-fold
        loss. A member of weight zero is not asked in ``predict``.
    cv : int, splitter, list of (train, test), "auto" or None, default=None
        The folds of ``weights="greedy"``, five by default, and otherwise unused.
        A number gives that many folds, which spread the classes and keep together the
        ``groups`` passed to ``fit``, or else related rows. ``None`` is the same as ``"auto"``.
    n_jobs : int, default=None
        How many members joblib fits, or asks for predictions, at once. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits them on the cluster.
    memory : str or joblib.Memory, default=None
        Where to cache fitted members. The same member on the same rows is then fitted once.
    random_state : int or RandomState, default=None
        If given, seeds each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    le_ : LabelEncoder
        Turns the output of a hard vote's ``transform`` back into labels.
    estimators_ : list of estimators
        The fitted members, without the dropped ones.
    named_estimators_ : Bunch
        The same by name.
    weights_ : ndarray of shape (n_members,)
        Their shares of the vote.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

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
        """The class with the largest share of the vote."""
        return self._fitted_model().predictions(self._scores(X))

    @available_if(_is_soft)
    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the members' probabilities, in the order of ``classes_``."""
        return self._fitted_model().probabilities(self._scores(X))

    def transform(self, X: Any) -> Array:
        """Each member's say.

        Returns
        -------
        ndarray
            For a hard vote, positions in ``classes_``, of shape (n_samples, n_members). For a
            soft vote, probabilities of shape (n_samples, n_members * n_classes), or
            (n_members, n_samples, n_classes) without ``flatten_transform``.
        """
        outputs = self._outputs(X)
        if self.voting == "hard":
            return outputs.argmax(axis=2).T
        return np.hstack(list(outputs)) if self.flatten_transform else outputs

    def _name_ends(self) -> list[str]:
        if self.voting == "hard":
            return [""]
        if not self.flatten_transform:
            raise ValueError("The output of transform has no columns. Set flatten_transform=True.")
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
    """A weighted mean or median of any regressors, trained here or elsewhere.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. One in a ``FrozenEstimator`` is not refitted, and ``"drop"`` is left out.
    voting : "mean" or "median", default="mean"
        How the members' predictions are combined.
    weights : array-like or "greedy", default=None
        One per listed member. ``"greedy"`` chooses them by forward selection on out-of-fold
        loss. A member of weight zero is not asked in ``predict``.
    cv : int, splitter, list of (train, test), "auto" or None, default=None
        The folds of ``weights="greedy"``, five by default, and otherwise unused.
        A number gives that many folds, which spread the classes and keep together the
        ``groups`` passed to ``fit``, or else related rows. ``None`` is the same as ``"auto"``.
    n_jobs : int, default=None
        How many members joblib fits, or asks for predictions, at once. Inside
        ``joblib.parallel_config(backend="dask")``, any value but 1 fits them on the cluster.
    memory : str or joblib.Memory, default=None
        Where to cache fitted members. The same member on the same rows is then fitted once.
    random_state : int or RandomState, default=None
        If given, seeds each member that has ``random_state=None``.
    verbose : int or bool, default=0
        Show progress bars with the time left. It needs the ``progress`` extra.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members, without the dropped ones.
    named_estimators_ : Bunch
        The same by name.
    weights_ : ndarray of shape (n_members,)
        Their shares of the vote.
    n_features_in_ : int
        The number of columns, if X is a table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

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
        return self._outputs(X).T
