"""Voting for numbers."""

from typing import Any, ClassVar

from sklearn.base import RegressorMixin

from .._members.docs import with_docs
from .._utils.parameters import Rules
from .._utils.state import store_parameters
from .._utils.types import Floats
from .base import ATTRIBUTES, PARAMETERS, RULES, BaseVoting


@with_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class VotingRegressor(RegressorMixin, BaseVoting):
    """A weighted mean or median of any regressors, trained here or elsewhere.

    Parameters
    ----------
    {estimators}
    voting : "mean" or "median", default="mean"
        How the members' predictions are combined.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_ensembles import VotingRegressor
    >>> members = [("line", LinearRegression()), ("flat", DummyRegressor())]
    >>> VotingRegressor(members).fit([[0], [1], [2]], [0, 2, 4]).predict([[3]])
    array([4.])
    """

    _rules: ClassVar[Rules] = {"voting": ["mean", "median"], **RULES}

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
        return self._vote(X)

    def transform(self, X: Any) -> Floats:
        """Each member's predictions, with shape (n_samples, n_members)."""
        return self._outputs(X).T
