"""Stacking for numbers."""

from typing import Any, ClassVar

from sklearn.base import RegressorMixin
from sklearn.linear_model import LinearRegression

from .._members.docs import with_docs
from .._utils.parameters import Rules
from .._utils.state import store_parameters
from .base import ATTRIBUTES, PARAMETERS, RULES, BaseStacking


@with_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class StackingRegressor(RegressorMixin, BaseStacking):
    """A regressor that learns from the out-of-fold predictions of any members.

    Parameters
    ----------
    {estimators}
    final_estimator : regressor, default=None
        ``None`` is least squares, whose fit does not depend on the unit of y. Its coefficients
        are kept from being negative, unless ``passthrough`` is set.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from sklearn_ensembles import StackingRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> members = [("line", LinearRegression()), ("knn", KNeighborsRegressor())]
    >>> StackingRegressor(members).fit(X, y).final_estimator_.coef_.round(1)
    array([0.8, 0.2])
    """

    _rules: ClassVar[Rules] = RULES

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
        refit: bool = True,
        memory: Any = None,
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any, **predict_params: Any) -> Any:
        """The final estimator's prediction. It gets `predict_params`, such as ``return_std``."""
        X, params = self._final_input(X), self._predict_params(predict_params)
        return self._final.call("predict", X, **params) if params else self._final.values(X)

    def _default_final(self) -> Any:
        return LinearRegression(positive=not self.passthrough)
