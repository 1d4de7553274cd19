"""What forests do for quantities."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.metrics import r2_score

from .._input.dataset import Dataset
from .._trees.averaging import AveragingRegressor
from .._trees.estimators import DecisionTreeRegressor
from .._trees.settings import REGRESSION_RULES
from .._utils.parameters import BOOLEAN, Rules
from .._utils.types import Floats, Ints
from .base import BaseForest, OutOfBag
from .batch import Batch
from .parameters import RULES
from .planting import Grown
from .quantiles import forest_quantiles


class ForestRegressor(AveragingRegressor, BaseForest):
    _tree_class = DecisionTreeRegressor
    _rules: ClassVar[Rules] = {**REGRESSION_RULES, "store_targets": [BOOLEAN], **RULES}
    _stored: list[dict[str, Any]]  # per batch
    store_targets: bool

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """Quantiles of the training targets that share leaves with each row. They never cross.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows to predict.
        quantiles : float or list of floats
            The levels, from 0 to 1.

        Returns
        -------
        ndarray of shape (n_samples[, n_outputs][, n_quantiles])
            Without the axes for one output and for a single float.
        """
        table, n_threads = self._read(X)
        if len(self._stored) < len(self._batches):
            raise ValueError("predict_quantiles needs every tree fitted with store_targets=True.")
        levels = np.asarray(quantiles, np.float64)
        if levels.ndim > 1 or not np.all((levels >= 0) & (levels <= 1)):
            raise ValueError(f"quantiles must be numbers from 0 to 1. Got {quantiles!r}.")
        leaves = self._model.find_leaves(table.view(), n_threads)
        members = self._derived("members", self._leaf_members)
        targets = np.hstack([stored["targets"] for stored in self._stored])
        by_output = [forest_quantiles(leaves, members, y, levels.ravel()) for y in targets]
        found = np.stack(by_output, axis=1) if len(by_output) > 1 else by_output[0]
        return found if levels.ndim else found[..., 0]

    def _finish(
        self, data: Dataset, batch: Batch, grown: list[Grown], out_of_bag: OutOfBag
    ) -> None:
        self._stored = self._stored if batch.first_tree else []
        if self.store_targets and grown:
            stored = {"targets": data.targets.copy(), "leaves": [one.leaves for one in grown]}
            self._stored = [*self._stored, stored | {"weight": data.weight}]

    def _leaf_members(self) -> sparse.csr_array:
        """Each training row's weight in each leaf. The rows of all batches follow each other."""
        leaf_start, blocks = self._model.trees.leaf_start, []
        for batch, stored in zip(self._all_batches(), self._stored, strict=True):
            by_tree = []
            for tree, leaves in zip(batch.trees, stored["leaves"], strict=True):
                weight = batch.weights(tree, stored["weight"])
                rows = np.flatnonzero(weight)
                shape = (leaf_start[tree + 1] - leaf_start[tree], len(weight))
                by_tree.append(sparse.csr_array((weight[rows], (leaves, rows)), shape))
            blocks.append(sparse.vstack(by_tree))
        return sparse.csr_array(sparse.block_diag(blocks))

    def _keep_out_of_bag(self, means: Floats) -> None:
        self.oob_prediction_ = self._predictions(means)

    def _default_score(self, means: Floats, data: Dataset, rows: Ints) -> float:
        return r2_score(data.targets[:, rows].T, means.T)
