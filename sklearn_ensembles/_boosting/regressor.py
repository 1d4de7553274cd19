"""Gradient boosting for quantities."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.utils import Tags

from .._base.estimator import rows_first
from .._base.parameters import with_tree_docs
from .._base.targets import TreeRegressor
from .._utils.parameters import Rules, instance, number
from .._utils.state import store_parameters
from .._utils.types import Floats
from ..losses import Loss
from ..losses._custom import CustomObjective
from ..losses._objective import Objective
from ..losses._regression import NAMES, Squared, regression_objective
from .base import BaseGradientBoosting
from .parameters import ATTRIBUTES, PARAMETERS, RULES


@with_tree_docs(parameters=PARAMETERS, attributes=ATTRIBUTES)
class GradientBoostingRegressor(BaseGradientBoosting, TreeRegressor):
    """Gradient-boosted trees for regression, with one output or several, on tables as they are.

    Parameters
    ----------
    loss : str or Loss, default="squared_error"
        ``"squared_error"``, ``"absolute_error"``, ``"huber"``, ``"quantile"``, or with a log link
        ``"poisson"``, ``"gamma"`` or ``"tweedie"``.
    alpha : float, default=0.9
        The quantile to predict; for ``"huber"``, the quantile of the absolute errors past which
        the loss is linear. Other losses ignore it.
    power : float, default=1.5
        The power of ``"tweedie"``, from 1 (Poisson) to 2 (gamma). Other losses ignore it.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_ensembles import GradientBoostingRegressor
    >>> X = pd.DataFrame({{"city": ["Lyon", "Oslo"] * 20, "rooms": [1, 1, 3, None] * 10}})
    >>> model = GradientBoostingRegressor(random_state=0).fit(X, [500, 900, 800, 1400] * 10)
    >>> model.predict(X.head(4)).round()
    array([ 500.,  900.,  800., 1400.])
    """

    _rules: ClassVar[Rules] = {
        "loss": [*NAMES, instance("an instance of losses.Loss", Loss)],
        "alpha": [number("(0, 1)")],
        "power": [number("[1, 2]")],
        **RULES,
    }
    alpha: float
    power: float

    def __init__(
        self,
        *,
        loss: str | Loss = "squared_error",
        alpha: float = 0.9,
        power: float = 1.5,
        learning_rate: float = 0.1,
        n_estimators: int | str = "auto",
        subsample: float = 1.0,
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        l1_regularization: float = 0.0,
        l2_regularization: float = 0.0,
        max_features: float | str | None = None,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        init: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 0.0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())

    def predict(self, X: Any) -> Floats:
        """With shape (n_samples,), or (n_samples, n_outputs) for several outputs."""
        return self._predictions(self._raw_predict(X))

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """``predict`` after each round."""
        yield from map(self._predictions, self._staged_raw_predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags

    def _predictions(self, raw: Floats) -> Floats:
        return rows_first(self._objective().link.to_prediction(raw))

    def _loss_settings(self) -> tuple[Any, ...]:
        return self.loss, self.alpha, self.power

    def _objective(self) -> Objective:
        loss, alpha, power = self._fitted_loss
        if isinstance(loss, str):
            return regression_objective(loss, alpha, power)
        return CustomObjective(loss, default=Squared())

    def _constant_estimator(self, raw: Floats) -> DummyRegressor:
        return DummyRegressor().fit(np.zeros((1, 1)), self._predictions(raw))
