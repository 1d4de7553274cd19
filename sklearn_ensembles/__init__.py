"""Fast, accurate ensembles for scikit-learn, on their own compiled tree core."""

from ._adaboost.estimators import AdaBoostClassifier, AdaBoostRegressor
from ._boosting.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ._boosting.model_boosting import ModelBoostingClassifier, ModelBoostingRegressor
from ._boosting.ranker import GradientBoostingRanker
from ._boosting.survival import GradientBoostingSurvival
from ._forests.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ._forests.random_forest import RandomForestClassifier, RandomForestRegressor
from ._importing.estimators import import_model
from ._meta.automatic.estimators import AutoEnsembleClassifier, AutoEnsembleRegressor
from ._meta.bagging.estimators import BaggingClassifier, BaggingRegressor
from ._meta.cascades.cascade import CascadeClassifier
from ._meta.cascades.chain import OneVsRestCascadeClassifier
from ._meta.metaclasses.estimator import MetaclassStackingClassifier
from ._meta.stacking.estimators import StackingClassifier, StackingRegressor
from ._meta.voting import VotingClassifier, VotingRegressor
from ._random_trees.embedding import RandomTreesEmbedding
from ._random_trees.isolation_forest import IsolationForest
from ._trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AutoEnsembleClassifier",
    "AutoEnsembleRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "CascadeClassifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRanker",
    "GradientBoostingRegressor",
    "GradientBoostingSurvival",
    "IsolationForest",
    "MetaclassStackingClassifier",
    "ModelBoostingClassifier",
    "ModelBoostingRegressor",
    "OneVsRestCascadeClassifier",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomTreesEmbedding",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "import_model",
]

# Pickles name a class by its module. This one stays, wherever the code moves.
for _name in __all__:
    globals()[_name].__module__ = __name__
