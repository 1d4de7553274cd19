"""Random forests: each tree sees a sample of the rows, and each node a sample of the columns."""

from typing import Any

from .._utils.state import store_parameters
from .classifier import ForestClassifier
from .parameters import CLASSIFIER, REGRESSOR, with_forest_docs
from .regressor import ForestRegressor


@with_forest_docs(CLASSIFIER, max_features='"sqrt"', bootstrap=True)
class RandomForestClassifier(ForestClassifier):
    """A random forest for classification, on tables as they are.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.9
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        class_weight: Any = None,
        calibrate: bool = True,
        max_bins: int = 4096,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())


@with_forest_docs(REGRESSOR, max_features="0.5", bootstrap=True)
class RandomForestRegressor(ForestRegressor):
    """A random forest for regression, on tables as they are.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_ensembles import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = RandomForestRegressor(store_targets=True, random_state=0).fit(X[3:], y[3:])
    >>> forest.predict_quantiles(X[:3], [0.05, 0.95]).shape
    (3, 2)
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 0.5,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        store_targets: bool = False,
        max_bins: int = 4096,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(self, locals())
