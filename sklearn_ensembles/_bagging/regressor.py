"""Bagging for numbers."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from .._members.docs import with_docs
from .._members.libraries import tags_of
from .._utils.parameters import Rules
from .._utils.state import store_parameters
from .._utils.types import Floats
from .base import BaseBagging
from .parameters import ATTRIBUTES, PARAMETERS, RULES


@with_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class BaggingRegressor(RegressorMixin, BaseBagging):
    """A mean or median of regressors of one kind or several, each fitted on a random sample.

    Parameters
    ----------
    {parameters}
    voting : "mean" or "median", default="mean"
        How the members' predictions are combined.

    Attributes
    ----------
    oob_prediction_ : ndarray of the shape of y
        With ``oob_score``: each row's prediction out of bag, or NaN if it never was.
    {attributes}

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

    _rules: ClassVar[Rules] = {"voting": ["mean", "median"], **RULES}
    _oob_attribute = "oob_prediction_"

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
        return self._vote(X, "predict", params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        known = filter(None, map(tags_of, self._templates().values()))
        tags.target_tags.multi_output = all(own.target_tags.multi_output for own in known)
        return tags

    def _takes_several_outputs(self, y: Any) -> bool:
        # A search's tags do not tell, so the members get to judge any y that has several.
        has_several = np.asarray(y).shape[1:] > (1,)
        return has_several or self.__sklearn_tags__().target_tags.multi_output

    def _calls(self, name: str, estimator: Any) -> dict[str, str]:
        return {"fit": "fit", "predict": "predict"}
