"""Fast, accurate ensembles for scikit-learn, on their own compiled tree core."""

from ._adaboost.classifier import AdaBoostClassifier
from ._adaboost.regressor import AdaBoostRegressor
from ._bagging.classifier import BaggingClassifier
from ._bagging.regressor import BaggingRegressor
from ._boosting.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ._boosting.model_boosting import ModelBoostingClassifier, ModelBoostingRegressor
from ._cascades.cascade import CascadeClassifier
from ._cascades.chain import OneVsRestCascadeClassifier
from ._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ._forests.random_forest import RandomForestClassifier, RandomForestRegressor
from ._metaclasses.classifier import MetaclassStackingClassifier
from ._stacking.classifier import StackingClassifier
from ._stacking.regressor import StackingRegressor
from ._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from ._voting.classifier import VotingClassifier
from ._voting.regressor import VotingRegressor

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "CascadeClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "MetaclassStackingClassifier",
    "ModelBoostingClassifier",
    "ModelBoostingRegressor",
    "OneVsRestCascadeClassifier",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
]

# Pickles name a class by its module. This one stays, wherever the code moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
