"""Gradient boosting of any regressor."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base.parameters import with_tree_docs
from .._base.supervised import with_input_tags_of
from .._input.dataset import Dataset
from .._members.libraries import is_frozen, type_of
from .._members.member import keep_members, members_of
from .._members.rows import count_rows, read_rows
from .._trees.estimators import DecisionTreeRegressor
from .._utils.parameters import ESTIMATOR, RANDOM_STATE, Rules, integer, number
from .._utils.state import store_parameters
from .._utils.types import Floats
from ..losses import Loss
from ..losses._objective import Objective
from . import parameters as shared
from .base import BaseBoosting
from .classifier import BoostedClassifier
from .member_run import MemberRun, Term
from .regressor import BoostedRegressor
from .reporting import Reporter
from .run import RoundLosses, Start

RULES: Rules = {
    "estimator": [None, ESTIMATOR],
    "n_estimators": [integer(1)],
    "learning_rate": [number("[0, inf)")],
    "step": ["line_search", number("(0, inf)")],
    "random_state": RANDOM_STATE,
    **shared.ROUND_RULES,
}

PARAMETERS = f"""n_estimators : int, default=100
        The number of rounds.
    learning_rate : float, default=0.1
        Each step is multiplied by this.
    step : float or "line_search", default="line_search"
        The multiple of a member's predictions to take, before the learning rate. A line search
        finds the one of least loss.
    {shared.ROUND_PARAMETERS}"""

ESTIMATOR_DOCS = """estimator : regressor, default=None
        Each round fits a copy to the negative gradient. It gets X as you give it. By default, a
        tree of depth 3."""

ATTRIBUTES = f"""estimators_ : list of estimators
        The members, by round and then by output or class.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        What each member's predictions are multiplied by.
    {shared.ROUND_ATTRIBUTES}
    n_features_in_, feature_names_in_ : int and ndarray
        The number of columns and their names, as far as X has them."""


class BaseModelBoosting(BaseBoosting):
    estimator: Any
    step: float | str
    estimator_weights_: Floats
    _baseline: Floats

    def __sklearn_tags__(self) -> Tags:
        return with_input_tags_of(self._template(), super().__sklearn_tags__())

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        # Rows of next to no weight must not get leaves of their own.
        return DecisionTreeRegressor(max_depth=3, min_weight_fraction_leaf=1e-4)

    def _fit_rounds(
        self,
        objective: Objective,
        train: Dataset,
        validation: Dataset | None,
        start: Start | None,
        reporter: Reporter,
    ) -> None:
        if is_frozen(self.estimator) or type_of(self._template()) not in (None, "regressor"):
            raise ValueError(
                "estimator must be a regressor that can be refitted, since it learns gradients, "
                f"also for classes. Got {self.estimator!r}."
            )
        plan = self._plan(objective, self.learning_rate, n_threads=1)
        earlier = [] if start is None else self._terms()
        run = MemberRun(
            plan, self._template(), self.step, *self._hold_out(train, validation), start, earlier
        )
        self._boost(
            run, self.n_estimators, reporter, lambda history, model: model._keep_run(run, history)
        )

    def _keep_run(self, run: MemberRun, history: list[RoundLosses]) -> None:
        self._keep_rounds(run.start, history)
        self._baseline = run.start.baseline
        terms = run.terms[: self.n_estimators_ * len(self._baseline)]
        keep_members(self, [term.member for term in terms])
        self.estimator_weights_ = np.array([term.factor for term in terms])

    def _fitted_start(self) -> Start:
        return Start(self._init, self._baseline, self.n_estimators_)

    def _terms(self) -> list[Term]:
        by_member = enumerate(zip(members_of(self), self.estimator_weights_, strict=True))
        return [Term(member, i % len(self._baseline), factor) for i, (member, factor) in by_member]

    def _raw_predict(self, X: Any) -> Floats:
        *_, raw = self._accumulate(X)
        return raw

    def _staged_raw_predict(self, X: Any) -> Iterator[Floats]:
        return (raw.copy() for raw in self._accumulate(X))

    def _accumulate(self, X: Any) -> Iterator[Floats]:
        """The same array after each round."""
        check_is_fitted(self)
        X = read_rows(X)
        raw = self._starting_scores(X, count_rows(X))
        for term in self._terms():
            term.add_to(raw, X)
            if term.output == len(raw) - 1:
                yield raw


@with_tree_docs(
    estimator=ESTIMATOR_DOCS,
    own=shared.CLASS_PARAMETERS,
    parameters=PARAMETERS,
    attributes=ATTRIBUTES,
)
class ModelBoostingClassifier(BoostedClassifier, BaseModelBoosting):
    """Gradient boosting of any regressor, for classification.

    Parameters
    ----------
    {estimator}
    {own}
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The sorted labels, and their number.
    {attributes}

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ensembles import ModelBoostingClassifier
    >>> ModelBoostingClassifier(Ridge()).fit([[0], [1], [8], [9]], list("aabb")).predict([[2], [7]])
    array(['a', 'b'], dtype='<U1')
    """

    _rules: ClassVar[Rules] = {**shared.CLASS_RULES, **RULES}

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


@with_tree_docs(
    estimator=ESTIMATOR_DOCS,
    own=shared.REGRESSION_PARAMETERS,
    parameters=PARAMETERS,
    attributes=ATTRIBUTES,
)
class ModelBoostingRegressor(BoostedRegressor, BaseModelBoosting):
    """Gradient boosting of any regressor, for regression with one output or several.

    Parameters
    ----------
    {estimator}
    {own}
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_ensembles import ModelBoostingRegressor
    >>> ModelBoostingRegressor(Ridge(100)).fit([[0], [1], [2]], [1, 3, 5]).predict([[4]]).round(1)
    array([9.])
    """

    _rules: ClassVar[Rules] = {**shared.REGRESSION_RULES, **RULES}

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
