"""Fast, accurate ensembles for scikit-learn, on their own compiled tree core."""

from ._adaboost.classifier import AdaBoostClassifier
from ._adaboost.regressor import AdaBoostRegressor
from ._boosting.classifier import GradientBoostingClassifier
from ._boosting.regressor import GradientBoostingRegressor
from ._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ._forests.random_forest import RandomForestClassifier, RandomForestRegressor
from ._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

# Pickles name a class by its module. This one stays, wherever the code moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
