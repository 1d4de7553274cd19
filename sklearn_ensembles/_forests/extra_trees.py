"""Extra trees: forests whose nodes choose among thresholds drawn at random."""

from typing import Any, ClassVar

from .._utils.parameters import Rules, integer
from .._utils.state import store_parameters
from .classifier import ForestClassifier
from .parameters import CLASSIFIER, REGRESSOR, with_forest_docs
from .regressor import ForestRegressor

OWN_RULES: Rules = {"n_thresholds": [integer(1, 1000)]}


@with_forest_docs(CLASSIFIER, max_features='"sqrt"', bootstrap=True)
class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomised trees for classification, on tables as they are.

    Parameters
    ----------
    {parameters}
    {n_thresholds}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ensembles import ExtraTreesClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = ExtraTreesClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.9
    True
    """

    _rules: ClassVar[Rules] = {**ForestClassifier._rules, **OWN_RULES}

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
        n_thresholds: int = 1,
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


@with_forest_docs(REGRESSOR, max_features="0.6", bootstrap=False, n_thresholds=2)
class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomised trees for regression, on tables as they are.

    Parameters
    ----------
    {parameters}
    {n_thresholds}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_ensembles import ExtraTreesRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = ExtraTreesRegressor(store_targets=True, random_state=0).fit(X[3:], y[3:])
    >>> forest.predict_quantiles(X[:3], [0.05, 0.95]).shape
    (3, 2)
    """

    _rules: ClassVar[Rules] = {**ForestRegressor._rules, **OWN_RULES}

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 0.6,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        n_thresholds: int = 2,
        bootstrap: bool = False,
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
