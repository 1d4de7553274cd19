"""What forests do for quantities."""

from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import r2_score

from .._input.dataset import Dataset
from .._model.arrays import narrowed
from .._trees.averaging import AveragingRegressor
from .._trees.estimators import DecisionTreeRegressor
from .._trees.settings import REGRESSION_RULES
from .._utils.parameters import BOOLEAN, Rules
from .._utils.threads import count_threads
from .._utils.types import Floats, Ints
from .base import BaseForest, OutOfBag
from .parameters import RULES
from .planting import Batch, Grown
from .quantiles import forest_quantiles


class ForestRegressor(AveragingRegressor, BaseForest):
    _tree_class = DecisionTreeRegressor
    _rules: ClassVar[Rules] = {**REGRESSION_RULES, "store_targets": [BOOLEAN], **RULES}
    _stored: dict[str, Any] | None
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
        if self._stored is None:
            raise ValueError("predict_quantiles needs a forest fitted with store_targets=True.")
        levels = np.asarray(quantiles, np.float64)
        if levels.ndim > 1 or not np.all((levels >= 0) & (levels <= 1)):
            raise ValueError(f"quantiles must be numbers from 0 to 1. Got {quantiles!r}.")
        leaves = self._model.find_leaves(table.view(), n_threads)
        known = self._stored["leaves"] + self._model.trees.leaf_start[:-1]
        by_output = [
            forest_quantiles(leaves, known, y, self._stored["weight"], levels.ravel())
            for y in self._stored["targets"]
        ]
        found = np.stack(by_output, axis=1) if len(by_output) > 1 else by_output[0]
        return found if levels.ndim else found[..., 0]

    def _finish(
        self, data: Dataset, batch: Batch, grown: list[Grown], out_of_bag: OutOfBag
    ) -> None:
        earlier, self._stored = vars(self).get("_stored"), None
        if not self.store_targets:
            return
        leaves = self._model.find_leaves(data.table.view(), count_threads(self.n_jobs))
        leaves = (leaves - self._model.trees.leaf_start[:-1]).astype(np.int32)
        # A tree's target statistics contain its own rows, so those stay where they were in fit.
        if batch.first_tree and earlier and earlier["fingerprint"] == batch.fingerprint:
            leaves[:, : batch.first_tree] = earlier["leaves"]
        for tree, one in zip(batch.trees, grown, strict=True):
            leaves[batch.counts(tree) > 0, tree] = one.leaves
        self._stored = {
            "leaves": narrowed(leaves),
            "targets": data.targets.copy(),
            "weight": data.weight,
            "fingerprint": batch.fingerprint,
        }

    def _keep_out_of_bag(self, means: Floats) -> None:
        self.oob_prediction_ = self._predictions(means)

    def _default_score(self, means: Floats, data: Dataset, rows: Ints) -> float:
        return r2_score(data.targets[:, rows].T, means.T)
