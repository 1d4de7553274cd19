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
    """Encode each row as the leaves that it reaches in totally random trees, one-hot and sparse.

    Similar rows share many leaves, so a linear model on the output can fit nonlinear patterns.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. Each row of the output has one 1 per tree.
    max_depth : int or None, default=5
        The maximum depth of a tree. ``None`` means no limit.
    min_samples_split : int or float, default=2
        The minimum number of rows needed to split a node; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The minimum number of rows in a leaf, whatever their weights; a float is a fraction of all
        rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total sample weight in a leaf.
    max_leaf_nodes : int, default=None
        The maximum number of leaves in a tree. If set, the tree grows best-first: the split with
        the highest gain is made next.
    min_impurity_decrease : float, default=0.0
        A node is split only if the decrease in impurity, multiplied by the node's fraction of the
        total sample weight, is at least this value. The impurity is the variance of a random target
        that is uniform from 0 to 1.
    sparse_output : bool, default=True
        Whether ``transform`` returns a CSR matrix. If ``False``, it returns a dense array.
    categorical_features : list, default="from_dtype"
        Additional columns to treat as unordered categories, as names, positions or a boolean mask.
        Text columns (except ISO 8601 dates) and unordered categorical dtypes are always
        categorical.
    n_jobs : int, default=None
        The number of threads; ``None`` and -1 use all available cores. The result does not depend
        on ``n_jobs``.
    random_state : int or RandomState, default=None
        Seeds the splits.
    verbose : int or bool, default=0
        Whether to show a progress bar. It needs the ``progress`` extra.
    warm_start : bool, default=False
        Whether ``fit`` keeps the fitted trees and adds more, up to ``n_estimators``.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The trees.
    estimator_ : DecisionTreeRegressor
        An unfitted tree with the same size limits.
    estimators_samples_ : list of ndarray
        The positions of each tree's training rows: all rows with a positive weight.
    one_hot_encoder_ : OneHotEncoder
        The encoder that maps the output of ``apply`` to the output of ``transform``.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's fraction of the decrease in impurity. The target is random, so the values say
        nothing about which columns matter.
    n_outputs_ : int
        Always 1.
    is_categorical_ : ndarray of shape (n_features_in_,)
        A mask of the columns that are treated as unordered categories.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names of X. Defined only if they are all strings.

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
        """A matrix of shape (n_samples, n_leaves), with 1 for the row's leaf in each tree."""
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
        """The name of each output column: ``randomtreesembedding_{tree}_{node}``.

        ``input_features`` is checked against the columns seen in fit, and is otherwise unused.
        """
        by_tree = enumerate(self._fitted_model().leaf_nodes())
        self._model.schema.input_names(input_features)
        names = [f"randomtreesembedding_{tree}_{node}" for tree, nodes in by_tree for node in nodes]
        return np.array(names, object)

    def apply(self, X: Any) -> Ints:
        """The index of each row's leaf node in each tree, with shape (n_samples, n_estimators)."""
        return self._fitted_model().find_nodes(self._read(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, Ints]:
        """The nodes that each row passes through, in all trees.

        Returns a sparse indicator matrix of shape (n_samples, n_nodes), and the offsets ``starts``:
        tree ``i`` has the columns ``starts[i]:starts[i + 1]``.
        """
        return paths_through(self.estimators_, self.apply(X))

    @property
    def one_hot_encoder_(self) -> OneHotEncoder:
        """The encoder that maps the output of ``apply`` to the output of ``transform``."""
        nodes = self._fitted_model().leaf_nodes()
        encoder = OneHotEncoder(categories=nodes, sparse_output=self.sparse_output)
        return encoder.fit([[own[0] for own in nodes]])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's fraction of a tree's decrease in impurity, averaged over the trees."""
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
