"""The member that is bagged when the user names none."""

from typing import Any

from .._boosting.classifier import GradientBoostingClassifier
from .._boosting.regressor import GradientBoostingRegressor


def default_member(for_classes: bool) -> Any:
    """A single tree."""
    booster = GradientBoostingClassifier if for_classes else GradientBoostingRegressor
    return booster(n_estimators=1, learning_rate=1)
