"""The decision tree estimators."""

from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Bunch

from .._core.types import Floats, Ints
from .._data.constraints import INPUT_CONSTRAINTS, TREE_CONSTRAINTS, resolve_columns
from .._data.dataset import Signature, signature_of
from .._estimator import AveragingClassifier, AveragingRegressor, Estimator
from .._model.editing import pruning_path
from .._model.nodes import NodeArrays
from .._model.tree_models import AveragedTrees, mean_link
from .._model.tree_sum import TreeSum
from .._runtime.parameters import DICT, Allowed, Constraints, config_from, store_parameters
from .builder import TreeConfig, train_tree

DICTS = Allowed(
    "a list of dicts",
    lambda value: isinstance(value, list) and all(map(DICT.accepts, value)),
)
CLASS_TREE_CONSTRAINTS: Constraints = {
    "criterion": ["gini", "entropy", "log_loss"],
    "class_weight": [None, "balanced", DICT, DICTS],
}
REGRESSION_TREE_CONSTRAINTS: Constraints = {
    "criterion": ["squared_error", "absolute_error", "poisson"]
}
CONSTRAINTS: Constraints = {"splitter": ["best", "random"], **TREE_CONSTRAINTS, **INPUT_CONSTRAINTS}


class BaseDecisionTree(Estimator):
    _model: AveragedTrees

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. A failed fit leaves the estimator unchanged.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers, text, categories, booleans, dates and missing values need no preprocessing.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.

        Returns
        -------
        self
        """
        self._check_parameters()
        n_thresholds = int(self.splitter == "random")
        config = config_from(TreeConfig, vars(self), n_thresholds=n_thresholds)
        with self._all_or_nothing():
            data = self._reader().read(X, y, sample_weight)
            self._assign(train_tree(config, data, self._draw_seed()))
        return self

    @property
    def tree_(self) -> NodeArrays:
        """The tree as arrays with an entry per node."""
        model = self._fitted_model()
        n_classes = list(map(len, model.classes_by_output)) or [1] * model.n_outputs
        return model.derived("nodes", lambda: NodeArrays(model.sum, model.schema, n_classes))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's fraction of the total decrease in impurity."""
        return self._fitted_model().importances()

    def get_depth(self) -> int:
        """The depth of the tree: the number of splits on the longest path to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: Any) -> Ints:
        """The index of the leaf node that each row reaches."""
        return self._fitted_model().find_nodes(self._read(X), n_jobs=1)[:, 0]

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """A sparse matrix of shape (n_samples, n_nodes), with 1 for each node on a row's path."""
        return self.tree_.paths_to(self.apply(X))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow a tree on X and y, and compute its cost-complexity pruning path.

        Returns a ``Bunch`` with ``ccp_alphas``, the values of ``ccp_alpha`` at which the tree gets
        smaller, and ``impurities``, the total leaf impurity at each of these values.
        """
        trees = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)._model.sum.trees
        costs, lost = pruning_path(trees.split_leaf, trees.split_gain)
        unpruned, weight = trees.leaf_weight @ trees.leaf_impurity, trees.leaf_weight.sum()
        return Bunch(
            ccp_alphas=np.append(0, costs) / weight,
            impurities=np.cumsum([unpruned, *lost]) / weight,
        )

    def _assign(self, result: AveragedTrees) -> None:
        self._set_model(result)
        self.max_features_ = resolve_columns(self.max_features, self.n_features_in_)


class DecisionTreeClassifier(AveragingClassifier, BaseDecisionTree):
    """A decision tree for classification, with native categories and missing values.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity measure that splits minimise. ``"entropy"`` and ``"log_loss"`` are the same.
    class_weight : dict, list of dicts or "balanced", default=None
        Weights by class label, which multiply ``sample_weight``. For multi-output y, pass a list
        with one dict per output. ``"balanced"`` gives every class the same total weight.
    splitter : "best" or "random", default="best"
        ``"best"`` tries every threshold of a column, and ``"random"`` tries one random threshold.
    max_features : int, float, "sqrt" or "log2", default=None
        The number of columns that each node tries; a float is a fraction of all columns. If none of
        the drawn columns can be split, the node draws more.
    max_bins : int, default=65535
        The maximum number of bins per numeric column. Splits are exact for a column with at most
        this many distinct values.
    max_depth : int, default=None
        The maximum depth of a tree. ``None`` means no limit.
    min_samples_split : int or float, default=2
        The minimum number of rows needed to split a node; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of rows in a leaf; a float is a fraction of all rows. Each row counts
        once, whatever its weight and however often it was drawn.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total sample weight in a leaf.
    max_leaf_nodes : int, default=None
        The maximum number of leaves in a tree. If set, the tree grows best-first: the split with
        the highest gain is made next.
    min_impurity_decrease : float, default=0.0
        A node is split only if the decrease in impurity, multiplied by the node's fraction of the
        total sample weight, is at least this value.
    ccp_alpha : float, default=0.0
        The strength of cost-complexity pruning. A subtree is pruned if it lowers the impurity by no
        more than this value per added leaf.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint per column: 1 for increasing, -1 for decreasing, 0 for none. It needs
        a single output and two classes, and applies to the probability of ``classes_[1]``.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the order in which columns are tried, which breaks ties between
        equally good splits.

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int, or lists of them for multi-output y
        The sorted class labels, and the number of classes.
    tree_ : object
        The nodes as arrays, in scikit-learn's layout.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's fraction of the total decrease in impurity.
    max_features_ : int
        The number of columns that each node tries.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([["red"], ["blue"], ["green"]], ["stop", "go", "go"])
    >>> tree.tree_.left_categories
    {0: ['blue', 'green']}
    """

    _constraints: ClassVar[Constraints] = {**CLASS_TREE_CONSTRAINTS, **CONSTRAINTS}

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


class DecisionTreeRegressor(AveragingRegressor, BaseDecisionTree):
    """A decision tree for regression, with native categories and missing values.

    Parameters
    ----------
    criterion : str, default="squared_error"
        The impurity measure that splits minimise: ``"squared_error"``, ``"poisson"`` or
        ``"absolute_error"``. With ``"absolute_error"``, leaves predict the median.
    splitter : "best" or "random", default="best"
        ``"best"`` tries every threshold of a column, and ``"random"`` tries one random threshold.
    max_features : int, float, "sqrt" or "log2", default=None
        The number of columns that each node tries; a float is a fraction of all columns. If none of
        the drawn columns can be split, the node draws more.
    max_bins : int, default=65535
        The maximum number of bins per numeric column. Splits are exact for a column with at most
        this many distinct values.
    max_depth : int, default=None
        The maximum depth of a tree. ``None`` means no limit.
    min_samples_split : int or float, default=2
        The minimum number of rows needed to split a node; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of rows in a leaf; a float is a fraction of all rows. Each row counts
        once, whatever its weight and however often it was drawn.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total sample weight in a leaf.
    max_leaf_nodes : int, default=None
        The maximum number of leaves in a tree. If set, the tree grows best-first: the split with
        the highest gain is made next.
    min_impurity_decrease : float, default=0.0
        A node is split only if the decrease in impurity, multiplied by the node's fraction of the
        total sample weight, is at least this value.
    ccp_alpha : float, default=0.0
        The strength of cost-complexity pruning. A subtree is pruned if it lowers the impurity by no
        more than this value per added leaf.
    monotonic_cst : list, or dict by name or position, default=None
        A monotonic constraint per column: 1 for increasing, -1 for decreasing, 0 for none. It needs
        a single output.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    random_state : int or RandomState, default=None
        Seeds all sampling, and the order in which columns are tried, which breaks ties between
        equally good splits.

    Attributes
    ----------
    tree_ : object
        The nodes as arrays, in scikit-learn's layout.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's fraction of the total decrease in impurity.
    max_features_ : int
        The number of columns that each node tries.
    n_outputs_ : int
        The number of columns of y.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

    Examples
    --------
    >>> from sklearn_ensembles import DecisionTreeRegressor
    >>> DecisionTreeRegressor(max_depth=1).fit([[1], [2], [9]], [10, 20, 90]).predict([[5], [6]])
    array([15., 90.])
    """

    _constraints: ClassVar[Constraints] = {**REGRESSION_TREE_CONSTRAINTS, **CONSTRAINTS}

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


def paths_through(trees: list[Any], nodes: Ints) -> tuple[sparse.csr_matrix, Ints]:
    """A forest's `decision_path`, given the result of its `apply`."""
    paths = [tree.tree_.paths_to(own) for tree, own in zip(trees, nodes.T, strict=True)]
    return sparse.hstack(paths, "csr"), np.cumsum([0] + [path.shape[1] for path in paths])


def as_estimators(template: BaseDecisionTree, like: Signature, trees: TreeSum) -> list[Any]:
    """A fitted copy of `template` for each tree."""
    link = mean_link(like.classes_by_output[0] if like.classes_by_output else None)
    estimators = []
    for tree in trees.single_trees():
        estimators.append(estimator := copy(template))
        estimator._assign(AveragedTrees(**signature_of(like), link=link, sum=tree))
    return estimators
