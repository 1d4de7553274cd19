"""The AdaBoost estimators."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags

from .._core.types import Floats
from .._data.constraints import INPUT_CONSTRAINTS
from .._estimator import SequentialEnsemble, StagedClassifier, StagedRegressor
from .._members.libraries import is_frozen, type_of, with_input_tags_of
from .._model.member_models import VotingMembers
from .._runtime.parameters import (
    BOOLEAN,
    ESTIMATOR,
    N_JOBS,
    VERBOSE,
    Constraints,
    config_from,
    integer,
    number,
    store_parameters,
)
from .._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor, as_estimators
from ..losses._links import VoteLink
from .learner import AdaBoostConfig, AdaBoostResult, train_adaboost

CONSTRAINTS: Constraints = {
    "estimator": [None, ESTIMATOR],
    "n_estimators": [integer(1)],
    "learning_rate": [number("(0, inf)")],
    "max_depth": ["auto", None, integer(1)],
    "resample": ["auto", BOOLEAN],
    "validation_fraction": [number("(0, 1)")],
    "n_iter_no_change": [None, integer(1)],
    "tol": [number("[0, inf)")],
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    **INPUT_CONSTRAINTS,
}


class BaseAdaBoost(SequentialEnsemble):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Fit the members one after another. A failed fit leaves the estimator unchanged.

        Parameters
        ----------
        X : array, sparse matrix or data frame, or whatever ``estimator`` takes
            With the default trees, numbers, text, categories, dates and missing values need no
            preprocessing.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The initial row weights; only their ratios matter. A row of weight zero is left out.
        groups : array-like of shape (n_samples,), default=None
            A group label per row, such as a customer id. The validation sets for early stopping and
            calibration keep each group whole.

        Returns
        -------
        self
        """
        self._check_parameters()
        with self._fitting(X, y, False, sample_weight=sample_weight) as progress:
            data = self._reader(self.estimator is None).read(X, y, sample_weight, groups)
            config = config_from(AdaBoostConfig, vars(self), seed=self._draw_seed())
            if self.__sklearn_tags__().input_tags.pairwise:  # a kernel's columns are its rows
                config = replace(config, calibrate=False)
            self._assign(train_adaboost(config, data, progress))
        return self

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """``score`` after each round."""
        metric = accuracy_score if is_classifier(self) else r2_score
        for predicted in self.staged_predict(X):
            yield metric(y, predicted, sample_weight=sample_weight)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        if isinstance(model := self._fitted_model(), VotingMembers):
            return model.derived("estimators", lambda: [own.estimator for own in model.members])
        return model.derived("estimators", lambda: as_estimators(self.estimator_, model, model.sum))

    @property
    def feature_importances_(self) -> Floats:
        """The weighted mean of the members' ``feature_importances_``, if they have any."""
        return self._fitted_model().importances()

    def __sklearn_tags__(self) -> Tags:
        return with_input_tags_of(self.estimator, super().__sklearn_tags__())

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if is_frozen(self.estimator):
            raise ValueError("estimator is frozen, but AdaBoost must refit it. Pass it unfrozen.")
        if type_of(self.estimator) not in (None, type_of(self)):
            raise ValueError(f"estimator must be a {type_of(self)}. Got {self.estimator!r}.")

    def _assign(self, result: AdaBoostResult) -> None:
        model = result.model
        self._set_model(model)
        self.estimator_weights_, self.estimator_errors_ = model.weights, result.errors
        if result.validation_errors:
            self.validation_score_ = np.array(result.validation_errors)
        if isinstance(model.link, VoteLink):
            self.temperature_ = model.link.temperature
        self.estimator_ = self.estimator
        if self.estimator is None:
            self.estimator_ = (
                DecisionTreeClassifier if is_classifier(self) else DecisionTreeRegressor
            )(
                max_depth=result.max_depth,
                max_bins=self.max_bins,
                categorical_features=self.categorical_features,
            )


class AdaBoostClassifier(StagedClassifier, BaseAdaBoost):
    """AdaBoost (SAMME) of decision trees or of any classifier, with calibrated probabilities.

    With two classes, a member that is worse than chance gets a negative weight. With more classes,
    such a member is dropped and the fit ends.

    Parameters
    ----------
    estimator : estimator, default=None
        The estimator to boost, which receives X unchanged. ``None`` uses this package's decision
        trees, on data that is binned once. ``max_depth``, ``max_bins``, ``categorical_features``
        and ``n_jobs`` apply only to these default trees.
    n_estimators : int, default=50
        The maximum number of rounds. The fit ends earlier if a member is perfect or useless.
    learning_rate : float, default=1.0
        Multiplies each member's weight, and so sets how fast the row weights change.
    resample : bool or "auto", default="auto"
        Whether members are fitted on a weighted bootstrap sample instead of with ``sample_weight``.
        ``"auto"`` resamples if the member does not accept weights. It also switches to resampling
        once a regressor, or a default tree with ``max_depth="auto"``, has memorised its training
        rows. A member's error is always measured on all training rows.
    n_iter_no_change : int, default=None
        Early stopping: stop after this many rounds without improvement on a validation set, and
        drop the rounds after the best round. ``None`` turns early stopping off.
    validation_fraction : float, default=0.1
        The fraction of rows in the validation set, if ``n_iter_no_change`` is set.
    tol : float, default=0.0
        The minimum decrease in validation error that early stopping counts as an improvement.
    max_bins : int, default=1024
        The maximum number of bins per numeric column, up to 65,535.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    n_jobs : int, default=None
        The number of threads; ``None`` and -1 use all available cores. The result does not depend
        on ``n_jobs``.
    random_state : int or RandomState, default=None
        Seeds the members, the bootstrap samples and the choice of validation rows.
    verbose : int or bool, default=0
        Whether to show progress bars with the current error and the time left. It needs the
        ``progress`` extra.
    max_depth : int, None or "auto", default="auto"
        The depth of the default trees. ``"auto"`` is 2 for two classes, and 2 more for each
        doubling of the classes. It is reduced, down to 2, so that a leaf can have about 8 rows.
    calibrate : bool, default=True
        Whether to calibrate the probabilities by temperature scaling. The temperature comes from up
        to four extra fits, each with a validation set. With ``False``, ``temperature_`` is 1.
        Calibration never changes ``predict``.

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted class labels, and the number of classes.
    temperature_ : float
        The probabilities are ``softmax(votes / temperature_)``, where ``votes`` is the total member
        weight for each class.
    estimators_ : list of estimators
        The fitted members. ``estimator_`` is the unfitted member that they were made from.
    estimator_weights_, estimator_errors_ : ndarray of shape (len(estimators_),)
        Each member's weight in the ensemble, and its weighted training error.
    validation_score_ : ndarray of shape (len(estimators_),)
        With ``n_iter_no_change``: the validation error after each round, as an error rate for a
        classifier and a mean squared error for a regressor.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The weighted mean of the members' ``feature_importances_``.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import AdaBoostClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> AdaBoostClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _constraints: ClassVar[Constraints] = {"calibrate": [BOOLEAN], **CONSTRAINTS}

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        calibrate: bool = True,
        max_depth: int | str | None = "auto",
        resample: bool | str = "auto",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 0.0,
        max_bins: int = 1024,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())


class AdaBoostRegressor(StagedRegressor, BaseAdaBoost):
    """AdaBoost.R2 of decision trees or of any regressor. It predicts the members' weighted median.

    Parameters
    ----------
    estimator : estimator, default=None
        The estimator to boost, which receives X unchanged. ``None`` uses this package's decision
        trees, on data that is binned once. ``max_depth``, ``max_bins``, ``categorical_features``
        and ``n_jobs`` apply only to these default trees.
    n_estimators : int, default=50
        The maximum number of rounds. The fit ends earlier if a member is perfect or useless.
    learning_rate : float, default=1.0
        Multiplies each member's weight, and so sets how fast the row weights change.
    resample : bool or "auto", default="auto"
        Whether members are fitted on a weighted bootstrap sample instead of with ``sample_weight``.
        ``"auto"`` resamples if the member does not accept weights. It also switches to resampling
        once a regressor, or a default tree with ``max_depth="auto"``, has memorised its training
        rows. A member's error is always measured on all training rows.
    n_iter_no_change : int, default=None
        Early stopping: stop after this many rounds without improvement on a validation set, and
        drop the rounds after the best round. ``None`` turns early stopping off.
    validation_fraction : float, default=0.1
        The fraction of rows in the validation set, if ``n_iter_no_change`` is set.
    tol : float, default=0.0
        The minimum decrease in validation error that early stopping counts as an improvement.
    max_bins : int, default=1024
        The maximum number of bins per numeric column, up to 65,535.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    n_jobs : int, default=None
        The number of threads; ``None`` and -1 use all available cores. The result does not depend
        on ``n_jobs``.
    random_state : int or RandomState, default=None
        Seeds the members, the bootstrap samples and the choice of validation rows.
    verbose : int or bool, default=0
        Whether to show progress bars with the current error and the time left. It needs the
        ``progress`` extra.
    loss : "linear", "square" or "exponential", default="linear"
        The function that turns a row's absolute error, divided by the largest absolute error, into
        its loss.
    max_depth : int, None or "auto", default="auto"
        The depth of the default trees. ``"auto"`` is the depth at which a leaf has about 2 to 4
        rows, and at least 3.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members. ``estimator_`` is the unfitted member that they were made from.
    estimator_weights_, estimator_errors_ : ndarray of shape (len(estimators_),)
        Each member's weight in the ensemble, and its weighted training error.
    validation_score_ : ndarray of shape (len(estimators_),)
        With ``n_iter_no_change``: the validation error after each round, as an error rate for a
        classifier and a mean squared error for a regressor.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The weighted mean of the members' ``feature_importances_``.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

    Examples
    --------
    >>> from sklearn_ensembles import AdaBoostRegressor
    >>> AdaBoostRegressor().fit([[1], [2], [9]], [10, 20, 90]).predict([[2], [8]])
    array([20., 90.])
    """

    _constraints: ClassVar[Constraints] = {
        "loss": ["linear", "square", "exponential"],
        **CONSTRAINTS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        max_depth: int | str | None = "auto",
        resample: bool | str = "auto",
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 0.0,
        max_bins: int = 1024,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())
