"""Fast, accurate ensembles for scikit-learn, on their own compiled tree core."""

from ._boosting.classifier import GradientBoostingClassifier
from ._boosting.regressor import GradientBoostingRegressor

__version__ = "0.1.0"

__all__ = ["GradientBoostingClassifier", "GradientBoostingRegressor"]

# Pickles name a class by its module. This one stays, wherever the code moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
