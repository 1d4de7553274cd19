"""Fast, accurate ensembles for scikit-learn, on their own compiled tree core."""

from ._bagging.classifier import BaggingClassifier
from ._bagging.regressor import BaggingRegressor
from ._boosting.classifier import GradientBoostingClassifier
from ._boosting.regressor import GradientBoostingRegressor
from ._stacking.classifier import StackingClassifier
from ._stacking.regressor import StackingRegressor
from ._voting.classifier import VotingClassifier
from ._voting.regressor import VotingRegressor

__version__ = "0.1.0"

__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
]
