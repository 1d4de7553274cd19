"""All that the decision tree classifier and regressor share."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Bunch

from .._base.estimator import TreeModelEstimator
from .._core.draws import derive_key
from .._input.constraints import count_columns
from .._input.features import TrainingFeatures
from .._model.model import Model
from .._model.pruning import pruning_path
from .._utils.parameters import check_parameters
from .._utils.state import all_or_nothing
from .._utils.types import Ints
from .nodes import NodeArrays
from .planter import Planter
from .settings import Growth


class BaseDecisionTree(TreeModelEstimator):
    splitter: str
    max_features: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Numbers, text, categories, booleans, times and missing values, as they are.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative weights. A row of weight zero is left out.

        Returns
        -------
        self
        """
        check_parameters(self, self._rules)
        with all_or_nothing(self):
            data, key = self._read_rows(X, y, sample_weight, is_new=True), self._draw_key()
            growth = Growth.of(self, self._schema, data, n_random_cuts=self.splitter == "random")
            training = TrainingFeatures(
                data, self._schema.n_levels, self.max_bins, key, n_threads=1
            )
            weight = np.ones(len(data)) if data.weight is None else data.weight
            tree, _ = Planter(growth, data, training).grow(weight, derive_key(key, 0))
            self._model = Model.of(self.n_features_in_, [(training.features, tree)])
            self.max_features_ = growth.n_sampled_columns
        return self

    @property
    def tree_(self) -> NodeArrays:
        """The tree as arrays with an entry per node."""

        def make() -> NodeArrays:
            n_classes = np.broadcast_to(getattr(self, "n_classes_", 1), self.n_outputs_)
            return NodeArrays(self._model, self._schema, n_classes.tolist())

        return self._derived("nodes", make)

    def get_depth(self) -> int:
        """The most splits on the way to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: Any) -> Ints:
        """The node that each row ends in."""
        table, n_threads = self._read(X)
        return self._model.find_nodes(table.view(), n_threads)[:, 0]

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """With shape (n_samples, n_nodes): 1 for each node that a row passes."""
        return self.tree_.paths_to(self.apply(X))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The ``ccp_alphas`` at which a tree on these rows shrinks, and its ``impurities`` then."""
        trees = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)._model.trees
        costs, lost = pruning_path(trees.split_leaf, trees.split_gain)
        unpruned, weight = trees.leaf_weight @ trees.leaf_impurity, trees.leaf_weight.sum()
        return Bunch(
            ccp_alphas=np.append(0, costs) / weight,
            impurities=np.cumsum([unpruned, *lost]) / weight,
        )


def fitted_copies(
    template: BaseDecisionTree, ensemble: TreeModelEstimator, model: Model, **changes: Any
) -> list[Any]:
    """A copy of `template`, which is used up, for each tree. They read X as `ensemble` does."""
    template._set_schema(ensemble._schema)
    template.max_features_ = count_columns(template.max_features, ensemble.n_features_in_)
    inherited = ["n_outputs_", *["classes_", "n_classes_"] * hasattr(template, "predict_proba")]
    template.__dict__.update({name: vars(ensemble)[name] for name in inherited} | changes)
    members = []
    for tree in model.single_trees():
        # Not `copy`, which would save and load the schema each time.
        members.append(object.__new__(type(template)))
        members[-1].__dict__.update(vars(template), _model=tree)
    return members
