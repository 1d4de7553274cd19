"""The gradient boosting estimators with any regressor as the member."""

from collections.abc import Sequence
from typing import Any, ClassVar

from sklearn.utils import Tags

from .._core.types import Floats
from .._data.dataset import Dataset
from .._estimator import StagedClassifier
from .._members.libraries import is_frozen, type_of, with_input_tags_of
from .._runtime.parameters import (
    ESTIMATOR,
    RANDOM_STATE,
    Constraints,
    config_from,
    integer,
    number,
    store_parameters,
)
from .._trees.estimators import DecisionTreeRegressor
from ..losses._base import Loss
from .base import (
    CLASS_LOSS_CONSTRAINTS,
    REGRESSION_LOSS_CONSTRAINTS,
    ROUND_CONSTRAINTS,
    BaseBoosting,
    BoostingRegressor,
)
from .booster import BoostedModel
from .config import MemberBoostingConfig
from .learner import train_members

CONSTRAINTS: Constraints = {
    "estimator": [None, ESTIMATOR],
    "n_estimators": [integer(1)],
    "learning_rate": [number("[0, inf)")],
    "step": ["line_search", number("(0, inf)")],
    "random_state": RANDOM_STATE,
    **ROUND_CONSTRAINTS,
}


class BaseModelBoosting(BaseBoosting):
    _reads_cells = False
    _train = staticmethod(train_members)

    def __sklearn_tags__(self) -> Tags:
        return with_input_tags_of(self._template(), super().__sklearn_tags__())

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        # Rows of negligible weight must not get leaves of their own.
        return DecisionTreeRegressor(max_depth=3, min_weight_fraction_leaf=1e-4)

    def _config(self, data: Dataset, earlier: BoostedModel | None) -> MemberBoostingConfig:
        if is_frozen(self.estimator) or type_of(self._template()) not in (None, "regressor"):
            raise ValueError(
                "estimator must be a regressor that is not frozen, because each round fits it to "
                f"the gradients, even in classification. Got {self.estimator!r}."
            )
        parameters = self._parameters(data, earlier)
        return config_from(MemberBoostingConfig, parameters, estimator=self._template())

    def _assign_rounds(self, model: BoostedModel, curves: dict[str, Floats]) -> None:
        super()._assign_rounds(model, curves)
        self.estimators_ = [member.estimator for member in self._model.members]
        self.estimator_weights_ = self._model.weights


class ModelBoostingClassifier(StagedClassifier, BaseModelBoosting):
    """Gradient boosting for classification, with any regressor as the base learner.

    Parameters
    ----------
    estimator : regressor, default=None
        The base learner. Each round fits a clone of it to the negative gradient, on X as you pass
        it. The default is a decision tree of depth 3.
    loss : "log_loss", "exponential", "hinge" or Loss, default="log_loss"
        The loss to minimise. ``"exponential"`` needs two classes. ``"hinge"`` gives no
        probabilities. For a custom loss, pass an instance of
        :class:`~sklearn_ensembles.losses.Loss`.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies the sample weights of its rows. ``"balanced"``
        gives every class the same total weight.
    n_estimators : int, default=100
        The number of boosting rounds.
    learning_rate : float, default=0.1
        Multiplies the contribution of every member.
    step : float or "line_search", default="line_search"
        The step size. A member's predictions are multiplied by ``step * learning_rate``.
        ``"line_search"`` finds, for each member, the step size that minimises the training loss.
    subsample : float, default=1.0
        The fraction of the rows used in each round. Each row is drawn with this probability.
    init : estimator or "zero", default=None
        An initial model for boosting to correct. A clone of it is fitted on X as you pass it.
        ``"zero"`` starts from raw scores of 0, and ``None`` from the best constant.
    n_iter_no_change : int, default=None
        Turns on early stopping: the fit ends after this many rounds without improvement on the
        validation set, and drops the rounds after the best. Passing ``X_val`` also turns it on,
        with a default patience of ``3 / learning_rate`` rounds, clipped to [10, 200].
    validation_fraction : float, default=0.1
        The fraction of the rows that ``n_iter_no_change`` sets aside as the validation set. Ignored
        if you pass ``X_val``.
    tol : float, default=0.0
        The validation loss must improve by more than this to count as an improvement.
    warm_start : bool, default=False
        Whether ``fit`` adds rounds to the fitted model, until it has ``n_estimators`` in total.
        ``n_estimators`` must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, including the choice of validation rows.
    verbose : int or bool, default=0
        Whether to show progress bars with the current loss and the time left. They need the
        ``progress`` extra.

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted classes, and their number.
    estimators_ : list of estimators
        The fitted members, ordered by round and then by output or class.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        The factor on each member's predictions: its step size times the learning rate.
    n_estimators_ : int
        The number of rounds in the model.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the training rows of that round.
    validation_score_ : ndarray of shape (n_estimators_,)
        The mean validation loss after each round, if the fit had validation rows.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        Only with ``subsample < 1``: the mean loss on each round's out-of-bag rows, and how much
        that round lowered it. ``oob_score_`` is the last value of ``oob_scores_``.
    init_ : estimator or "zero"
        The fitted initial model. With ``init=None``, a dummy estimator that predicts the best
        constant.
    n_features_in_, feature_names_in_ : int and ndarray
        The number of columns of X and their names, if X has them.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ensembles import ModelBoostingClassifier
    >>> ModelBoostingClassifier(Ridge()).fit([[0], [1], [8], [9]], list("aabb")).predict([[2], [7]])
    array(['a', 'b'], dtype='<U1')
    """

    _constraints: ClassVar[Constraints] = {**CLASS_LOSS_CONSTRAINTS, **CONSTRAINTS}

    def __init__(
        self,
        estimator: Any = None,
        *,
        loss: str | Loss = "log_loss",
        class_weight: Any = None,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        step: float | str = "line_search",
        subsample: float = 1.0,
        init: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())


class ModelBoostingRegressor(BoostingRegressor, BaseModelBoosting):
    """Gradient boosting for regression, with any regressor as the base learner.

    y may have several outputs.

    Parameters
    ----------
    estimator : regressor, default=None
        The base learner. Each round fits a clone of it to the negative gradient, on X as you pass
        it. The default is a decision tree of depth 3.
    loss : str or Loss, default="squared_error"
        The loss to minimise: ``"squared_error"``, ``"absolute_error"``, ``"huber"`` or
        ``"quantile"``; ``"poisson"``, ``"gamma"`` or ``"tweedie"``, which use a log link; or
        ``"log_loss"``, for proportions from 0 to 1. For a custom loss, pass an instance of
        :class:`~sklearn_ensembles.losses.Loss`.
    alpha : float or list of floats, default=0.9
        With ``loss="quantile"``, the quantile to predict. For a list, the predictions have one
        column per quantile, and the quantiles never cross. With ``loss="huber"``, the quantile of
        the absolute errors above which the loss is linear. Other losses ignore ``alpha``.
    power : float, default=1.5
        The power of the Tweedie loss, from 1 (Poisson) to 2 (gamma). Other losses ignore it.
    n_estimators : int, default=100
        The number of boosting rounds.
    learning_rate : float, default=0.1
        Multiplies the contribution of every member.
    step : float or "line_search", default="line_search"
        The step size. A member's predictions are multiplied by ``step * learning_rate``.
        ``"line_search"`` finds, for each member, the step size that minimises the training loss.
    subsample : float, default=1.0
        The fraction of the rows used in each round. Each row is drawn with this probability.
    init : estimator or "zero", default=None
        An initial model for boosting to correct. A clone of it is fitted on X as you pass it.
        ``"zero"`` starts from raw scores of 0, and ``None`` from the best constant.
    n_iter_no_change : int, default=None
        Turns on early stopping: the fit ends after this many rounds without improvement on the
        validation set, and drops the rounds after the best. Passing ``X_val`` also turns it on,
        with a default patience of ``3 / learning_rate`` rounds, clipped to [10, 200].
    validation_fraction : float, default=0.1
        The fraction of the rows that ``n_iter_no_change`` sets aside as the validation set. Ignored
        if you pass ``X_val``.
    tol : float, default=0.0
        The validation loss must improve by more than this to count as an improvement.
    warm_start : bool, default=False
        Whether ``fit`` adds rounds to the fitted model, until it has ``n_estimators`` in total.
        ``n_estimators`` must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, including the choice of validation rows.
    verbose : int or bool, default=0
        Whether to show progress bars with the current loss and the time left. They need the
        ``progress`` extra.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members, ordered by round and then by output or class.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        The factor on each member's predictions: its step size times the learning rate.
    n_estimators_ : int
        The number of rounds in the model.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the training rows of that round.
    validation_score_ : ndarray of shape (n_estimators_,)
        The mean validation loss after each round, if the fit had validation rows.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        Only with ``subsample < 1``: the mean loss on each round's out-of-bag rows, and how much
        that round lowered it. ``oob_score_`` is the last value of ``oob_scores_``.
    init_ : estimator or "zero"
        The fitted initial model. With ``init=None``, a dummy estimator that predicts the best
        constant.
    n_features_in_, feature_names_in_ : int and ndarray
        The number of columns of X and their names, if X has them.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ensembles import ModelBoostingRegressor
    >>> ModelBoostingRegressor(Ridge(100)).fit([[0], [1], [2]], [1, 3, 5]).predict([[4]]).round(1)
    array([9.])
    """

    _constraints: ClassVar[Constraints] = {**REGRESSION_LOSS_CONSTRAINTS, **CONSTRAINTS}

    def __init__(
        self,
        estimator: Any = None,
        *,
        loss: str | Loss = "squared_error",
        alpha: float | Sequence[float] = 0.9,
        power: float = 1.5,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        step: float | str = "line_search",
        subsample: float = 1.0,
        init: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())
