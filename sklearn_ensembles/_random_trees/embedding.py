"""The embedding of rows as the leaves of random trees."""

from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.preprocessing import OneHotEncoder

from .._core.types import Array, Floats, Ints
from .._data.constraints import TREE_CONSTRAINTS
from .._data.dataset import Dataset
from .._runtime.parameters import BOOLEAN, Constraints, config_from, integer, store_parameters
from .._runtime.progress import Progress
from .._trees.estimators import paths_through
from .base import CONSTRAINTS, BaseRandomTrees
from .growing import TreeLimits
from .learner import RandomTreesConfig, train_embedding
from .model import RandomTrees


class RandomTreesEmbedding(TransformerMixin, BaseRandomTrees):
    """Turns any table into sparse columns of 0 and 1: one for each leaf of some random trees.

    Rows that are alike share many leaves, so a linear model on these columns can follow curves.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees, and so of ones in each row of the output.
    max_depth : int or None, default=5
        The most splits on the way to a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf, whatever their weights; a float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the weight in a leaf.
    max_leaf_nodes : int, default=None
        The most leaves in a tree.
    min_impurity_decrease : float, default=0.0
        The least drop in impurity that a split must bring, times the node's share of the weight.
        The impurity is the variance of a target that is drawn evenly from 0 to 1.
    sparse_output : bool, default=True
        Whether ``transform`` returns a CSR matrix, or else an array.
    categorical_features : list, default="from_dtype"
        Columns to treat as categories without an order: names, positions or a mask. Text and
        unordered category columns are anyway, except for dates in ISO 8601.
    n_jobs : int, default=None
        The number of threads. ``None`` and -1 mean the cores that are available.
    random_state : int or RandomState, default=None
        Seeds the splits.
    verbose : int or bool, default=0
        Whether to show a progress bar.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted trees, and adds more up to ``n_estimators``.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The trees.
    estimator_ : DecisionTreeRegressor
        An unfitted tree with their limits.
    estimators_samples_ : list of ndarray
        The rows of each tree: all that have a positive weight.
    one_hot_encoder_ : OneHotEncoder
        It turns the result of ``apply`` into that of ``transform``.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the drop in impurity, which is by chance alone.
    n_outputs_ : int
        Always 1.
    is_categorical_ : ndarray of shape (n_features_in_,)
        Which columns are treated as categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if all are text.

    Examples
    --------
    >>> from sklearn_ensembles import RandomTreesEmbedding
    >>> embedding = RandomTreesEmbedding(2, sparse_output=False, random_state=0)
    >>> embedding.fit_transform([[1.5], [4.0], [1.5]])
    array([[1., 0., 1., 0.],
           [0., 1., 0., 1.],
           [1., 0., 1., 0.]])
    """

    _constraints: ClassVar[Constraints] = {
        **{name: TREE_CONSTRAINTS[name] for name in TreeLimits.__dataclass_fields__},
        "n_estimators": [integer(1)],
        "sparse_output": [BOOLEAN],
        **CONSTRAINTS,
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = 5,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        sparse_output: bool = True,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        store_parameters(self, locals())

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """``fit``, and then ``transform`` of the same rows."""
        return self.fit(X, y, sample_weight).transform(X)

    def transform(self, X: Any) -> Any:
        """With shape (n_samples, n_leaves): 1 for the leaf that a row reaches in each tree."""
        model = self._fitted_model()
        columns = model.output_columns(self._read(X), self.n_jobs)
        starts = np.arange(0, columns.size + 1, model.n_stages)
        shape = len(columns), len(model.sum.trees.leaf_rows)
        # Built as a matrix, whose indices take the 32 bits that liblinear insists on.
        ones = sparse.csr_matrix((np.ones(columns.size), columns.ravel(), starts), shape)
        if not self.sparse_output:
            return ones.toarray()
        return sparse.csr_array(ones) if get_config()["sparse_interface"] == "sparray" else ones

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """``randomtreesembedding_{tree}_{node}`` by leaf. `input_features` is only checked."""
        by_tree = enumerate(self._fitted_model().leaf_nodes())
        self._model.schema.input_names(input_features)
        names = [f"randomtreesembedding_{tree}_{node}" for tree, nodes in by_tree for node in nodes]
        return np.array(names, object)

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in, with shape (n_samples, n_estimators)."""
        return self._fitted_model().find_nodes(self._read(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, Ints]:
        """The nodes of all trees that each row passes, and where each tree's columns start."""
        return paths_through(self.estimators_, self.apply(X))

    @property
    def one_hot_encoder_(self) -> OneHotEncoder:
        """It turns the result of ``apply`` into that of ``transform``."""
        nodes = self._fitted_model().leaf_nodes()
        encoder = OneHotEncoder(categories=nodes, sparse_output=self.sparse_output)
        return encoder.fit([[own[0] for own in nodes]])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's mean share of a tree's drop in impurity."""
        model = self._fitted_model()
        return model.sum.importances(np.ones(model.n_stages))

    def _train(
        self,
        config: RandomTreesConfig,
        data: Dataset,
        earlier: RandomTrees | None,
        progress: Progress,
    ) -> RandomTrees:
        return train_embedding(config, config_from(TreeLimits, vars(self)), data, earlier, progress)

    def _tree_limits(self) -> dict[str, Any]:
        return asdict(config_from(TreeLimits, vars(self)))
