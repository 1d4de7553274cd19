"""The member that is bagged when the user names none."""

from typing import Any

from .._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor


def default_member(for_classes: bool) -> Any:
    return DecisionTreeClassifier() if for_classes else DecisionTreeRegressor()
