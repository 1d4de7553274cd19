"""The gradient boosting estimators with any regressor as the member."""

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
        # Rows of next to no weight must not get leaves of their own.
        return DecisionTreeRegressor(max_depth=3, min_weight_fraction_leaf=1e-4)

    def _config(self, data: Dataset, earlier: BoostedModel | None) -> MemberBoostingConfig:
        if is_frozen(self.estimator) or type_of(self._template()) not in (None, "regressor"):
            raise ValueError(
                "estimator must be a regressor that can be refitted, since it learns gradients, "
                f"also for classes. Got {self.estimator!r}."
            )
        parameters = self._parameters(data, earlier)
        return config_from(MemberBoostingConfig, parameters, estimator=self._template())

    def _assign_rounds(self, model: BoostedModel, curves: dict[str, Floats]) -> None:
        super()._assign_rounds(model, curves)
        self.estimators_ = [member.estimator for member in self._model.members]
        self.estimator_weights_ = self._model.weights


class ModelBoostingClassifier(StagedClassifier, BaseModelBoosting):
    """Gradient boosting of any regressor, for classification.

    Parameters
    ----------
    estimator : regressor, default=None
        Each round fits a copy to the negative gradient. It gets X as you give it. By default, a
        tree of depth 3.
    loss : "log_loss", "exponential", "hinge" or Loss, default="log_loss"
        ``"exponential"`` is for two classes. ``"hinge"`` gives no probabilities.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each label's rows. ``"balanced"`` evens out their totals.
    n_estimators : int, default=100
        The number of rounds.
    learning_rate : float, default=0.1
        Each step is multiplied by this.
    step : float or "line_search", default="line_search"
        The multiple of a member's predictions to take, before the learning rate. A line search
        finds the one of least loss.
    subsample : float, default=1.0
        The chance of each row to be used in a round.
    init : estimator or "zero", default=None
        A first model, which the rounds correct; a copy of it is fitted on X as you give it. By
        default, boosting starts from the best constant.
    n_iter_no_change : int, default=None
        Stop after this many rounds without improvement on held-out rows, and drop the rounds after
        the best. If only ``X_val`` is given, it is ``3 / learning_rate``, from 10 to 200.
    validation_fraction : float, default=0.1
        The share of rows to hold out, if ``n_iter_no_change`` is set and nothing else says which.
    tol : float, default=0.0
        The least drop in held-out loss that counts as improvement, if any rows are held out.
    warm_start : bool, default=False
        Add rounds to the fitted model until it has ``n_estimators``, which must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the choice of held-out rows.
    verbose : int or bool, default=0
        Show progress bars with the current loss and the time left. It needs the ``progress``
        extra.

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted labels, and their number.
    estimators_ : list of estimators
        The members, by round and then by output or class.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        What each member's predictions are multiplied by.
    n_estimators_ : int
        The number of rounds kept.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the rows that it used.
    validation_score_ : ndarray of shape (n_estimators_,)
        The same on held-out rows, if there are any.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        If rows are sampled: the mean loss on the rows that each round left out, and its drop in
        that round. ``oob_score_`` is the last of ``oob_scores_``.
    init_ : estimator or "zero"
        What gives the first predictions.
    n_features_in_, feature_names_in_ : int and ndarray
        The number of columns and their names, as far as X has them.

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
    """Gradient boosting of any regressor, for regression with one output or several.

    Parameters
    ----------
    estimator : regressor, default=None
        Each round fits a copy to the negative gradient. It gets X as you give it. By default, a
        tree of depth 3.
    loss : str or Loss, default="squared_error"
        ``"squared_error"``, ``"absolute_error"``, ``"huber"``, ``"quantile"``; with a log link
        ``"poisson"``, ``"gamma"`` or ``"tweedie"``; or ``"log_loss"`` for shares from 0 to 1.
    alpha : float or list of floats, default=0.9
        The quantile to predict. With a list, predictions have a column for each, and they never
        cross. For ``"huber"``, the quantile of the absolute errors past which the loss is linear.
        Other losses ignore it.
    power : float, default=1.5
        The power of ``"tweedie"``, from 1 (Poisson) to 2 (gamma). Other losses ignore it.
    n_estimators : int, default=100
        The number of rounds.
    learning_rate : float, default=0.1
        Each step is multiplied by this.
    step : float or "line_search", default="line_search"
        The multiple of a member's predictions to take, before the learning rate. A line search
        finds the one of least loss.
    subsample : float, default=1.0
        The chance of each row to be used in a round.
    init : estimator or "zero", default=None
        A first model, which the rounds correct; a copy of it is fitted on X as you give it. By
        default, boosting starts from the best constant.
    n_iter_no_change : int, default=None
        Stop after this many rounds without improvement on held-out rows, and drop the rounds after
        the best. If only ``X_val`` is given, it is ``3 / learning_rate``, from 10 to 200.
    validation_fraction : float, default=0.1
        The share of rows to hold out, if ``n_iter_no_change`` is set and nothing else says which.
    tol : float, default=0.0
        The least drop in held-out loss that counts as improvement, if any rows are held out.
    warm_start : bool, default=False
        Add rounds to the fitted model until it has ``n_estimators``, which must be an integer.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the choice of held-out rows.
    verbose : int or bool, default=0
        Show progress bars with the current loss and the time left. It needs the ``progress``
        extra.

    Attributes
    ----------
    estimators_ : list of estimators
        The members, by round and then by output or class.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        What each member's predictions are multiplied by.
    n_estimators_ : int
        The number of rounds kept.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the rows that it used.
    validation_score_ : ndarray of shape (n_estimators_,)
        The same on held-out rows, if there are any.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        If rows are sampled: the mean loss on the rows that each round left out, and its drop in
        that round. ``oob_score_`` is the last of ``oob_scores_``.
    init_ : estimator or "zero"
        What gives the first predictions.
    n_features_in_, feature_names_in_ : int and ndarray
        The number of columns and their names, as far as X has them.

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
        alpha: float = 0.9,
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
