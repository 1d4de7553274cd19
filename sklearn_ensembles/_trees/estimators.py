"""The decision tree estimators."""

from typing import Any, ClassVar

from .._base.parameters import GROWTH_RULES, INPUT_RULES, with_tree_docs
from .._utils.parameters import Rules
from .._utils.state import store_parameters
from .averaging import AveragingClassifier, AveragingRegressor
from .base import BaseDecisionTree
from .settings import (
    CLASS_ATTRIBUTES,
    CLASS_DOCS,
    CLASS_RULES,
    GROWTH_DOCS,
    REGRESSION_DOCS,
    REGRESSION_RULES,
)

RULES: Rules = {"splitter": ["best", "random"], **GROWTH_RULES, **INPUT_RULES}

PARAMETERS = f"""splitter : "best" or "random", default="best"
        Whether to try every threshold of a column, or one at random.
    max_features : int, float, "sqrt" or "log2", default=None
        How many columns each node tries, or what share. If none of them can split, it tries more.
    max_bins : int, default=65535
        The most bins for a numeric column. Splits are exact up to that many distinct values.
    {GROWTH_DOCS}"""

ATTRIBUTES = """tree_ : object
        The nodes as arrays, in scikit-learn's layout.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the drop in impurity.
    max_features_ : int
        The number of columns that each node tries.
    {columns}"""


@with_tree_docs(
    own=CLASS_DOCS, classes=CLASS_ATTRIBUTES, parameters=PARAMETERS, attributes=ATTRIBUTES
)
class DecisionTreeClassifier(AveragingClassifier, BaseDecisionTree):
    """A decision tree for classification, on tables as they are.

    Parameters
    ----------
    {own}
    {parameters}

    Attributes
    ----------
    {classes}
    {attributes}

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([["red"], ["blue"], ["green"]], ["stop", "go", "go"])
    >>> tree.tree_.left_categories
    {{0: ['blue', 'green']}}
    """

    _rules: ClassVar[Rules] = {**CLASS_RULES, **RULES}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        splitter: str = "best",
        class_weight: Any = None,
        max_bins: int = 65_535,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())


@with_tree_docs(own=REGRESSION_DOCS, parameters=PARAMETERS, attributes=ATTRIBUTES)
class DecisionTreeRegressor(AveragingRegressor, BaseDecisionTree):
    """A decision tree for regression, on tables as they are.

    Parameters
    ----------
    {own}
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> DecisionTreeRegressor(max_depth=1).fit([[1], [2], [9]], [10, 20, 90]).predict([[5], [6]])
    array([15., 90.])
    """

    _rules: ClassVar[Rules] = {**REGRESSION_RULES, **RULES}

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        splitter: str = "best",
        max_bins: int = 65_535,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
    ) -> None:
        store_parameters(self, locals())
