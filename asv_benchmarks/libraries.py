"""The boosting models of each library, with default settings or with equal ones."""

from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from measuring import OURS
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from xgboost import XGBClassifier, XGBRegressor

import sklearn_ensembles as ours

OUR_BOOSTING, OUR_ENSEMBLE = "Our boosting", "Our automatic ensemble"
QUIET_CATBOOST = {"verbose": 0, "allow_writing_files": False}
MOST_SCIKIT_LEARN_CATEGORIES = 255


def with_defaults(X, has_classes):
    def choose(classifier, regressor, **settings):
        return (classifier if has_classes else regressor)(random_state=0, **settings)

    return {
        OUR_BOOSTING: choose(ours.GradientBoostingClassifier, ours.GradientBoostingRegressor),
        OUR_ENSEMBLE: choose(ours.AutoEnsembleClassifier, ours.AutoEnsembleRegressor),
        "LightGBM": choose(LGBMClassifier, LGBMRegressor, verbose=-1),
        "XGBoost": choose(XGBClassifier, XGBRegressor, enable_categorical=True),
        "CatBoost": choose(
            CatBoostClassifier, CatBoostRegressor, cat_features=categorical(X), **QUIET_CATBOOST
        ),
        "scikit-learn": with_target_encoding(
            choose(HistGradientBoostingClassifier, HistGradientBoostingRegressor), X, has_classes
        ),
    }


def with_equal_settings(X, n_rounds=100):
    """Classifiers of 63 leaves at a rate of 0.1. CatBoost has 64 symmetric leaves, at 0.3."""
    hist = HistGradientBoostingClassifier(
        max_iter=n_rounds, max_leaf_nodes=63, early_stopping=False, random_state=0
    )
    return {
        OURS: ours.GradientBoostingClassifier(
            n_estimators=n_rounds, max_leaf_nodes=63, random_state=0
        ),
        "LightGBM": LGBMClassifier(n_estimators=n_rounds, num_leaves=63, verbose=-1),
        "XGBoost": XGBClassifier(enable_categorical=True, **leafwise_xgboost(n_rounds, 63)),
        "CatBoost": CatBoostClassifier(
            n_rounds, 0.3, cat_features=categorical(X), **QUIET_CATBOOST
        ),
        "scikit-learn": with_target_encoding(hist, X, has_classes=True),
    }


def leafwise_xgboost(n_rounds, n_leaves):
    """The settings with which XGBoost grows trees as we do."""
    shape = {"max_leaves": n_leaves, "max_depth": 0, "grow_policy": "lossguide"}
    return {"n_estimators": n_rounds, "learning_rate": 0.1, **shape}


def categorical(X):
    return list(X.select_dtypes("category")) if hasattr(X, "columns") else []


def with_target_encoding(model, X, has_classes):
    """For the columns that have more categories than scikit-learn's boosting accepts."""
    large = [name for name in categorical(X) if X[name].nunique() > MOST_SCIKIT_LEARN_CATEGORIES]
    if not large:
        return model
    encoder = TargetEncoder(
        target_type="auto" if has_classes else "continuous", cv=KFold(shuffle=True, random_state=0)
    )
    columns = make_column_transformer((encoder, large), remainder="passthrough")
    return make_pipeline(columns.set_output(transform="pandas"), model)
