"""What gradient boosting does for quantities, whatever its members are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.utils import Tags

from .._base.supervised import rows_first
from .._base.targets import QuantityTarget
from .._utils.types import Floats
from ..losses._custom import CustomObjective
from ..losses._objective import Objective
from ..losses._regression import Squared, regression_objective
from .base import BaseBoosting


class BoostedRegressor(QuantityTarget, BaseBoosting):
    alpha: float
    power: float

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
