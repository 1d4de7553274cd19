"""What forests do for classes."""

from typing import ClassVar

import numpy as np

from .._input.dataset import Dataset
from .._input.held_out import sample_by_class
from .._members.tally import covered_rows
from .._trees.averaging import AveragingClassifier
from .._trees.estimators import DecisionTreeClassifier
from .._trees.settings import CLASS_RULES
from .._utils.parameters import BOOLEAN, Rules
from .._utils.types import Floats, Ints
from .base import BaseForest, OutOfBag
from .batch import Batch
from .calibration import MOST_ROWS, calibrated, fit_calibration
from .parameters import RULES
from .planting import Grown


class ForestClassifier(AveragingClassifier, BaseForest):
    _tree_class = DecisionTreeClassifier
    _rules: ClassVar[Rules] = {
        **CLASS_RULES,
        "class_weight": ["balanced_subsample", *CLASS_RULES["class_weight"]],
        "calibrate": [BOOLEAN],
        **RULES,
    }
    calibrate: bool
    calibration_: Floats | None

    def _finish(
        self, data: Dataset, batch: Batch, grown: list[Grown], out_of_bag: OutOfBag
    ) -> None:
        earlier, self.calibration_ = vars(self).get("calibration_"), None
        if not self.calibrate or not batch.leaves_rows_out:
            return
        batches = self._all_batches()
        n_voting = sum(len(one.trees) for one in batches if one.fingerprint == batch.fingerprint)
        if 2 * n_voting < batch.end_tree:  # a few new trees do not speak for the whole forest
            self.calibration_ = earlier
            return
        sample, n_rows = sample_by_class(data.targets[0].astype(np.intp), MOST_ROWS, batch.key)
        *_, tally = out_of_bag(sample)
        means = tally.result()
        covered = covered_rows(means)
        rows, n_rows = sample[covered], n_rows[covered]
        weight = n_rows if data.weight is None else n_rows * data.weight[rows]
        # Users judge it without the weights too, and on known ids or new ones alone.
        is_new = data.splitter.related.take(rows).has_new_id(batch.key)
        checks = np.array([n_rows, n_rows * is_new, n_rows * ~is_new])
        shares = self._shares(np.ascontiguousarray(means[covered].T))
        outputs = zip(shares, data.targets[:, rows].astype(np.intp), strict=True)
        self.calibration_ = np.array([fit_calibration(*own, weight, checks) for own in outputs])

    def _probabilities(self, means: Floats) -> list[Floats]:
        if self.calibration_ is None:
            return self._shares(means)
        outputs = zip(self._shares(means), self.calibration_, strict=True)
        return [calibrated(shares, *calibration) for shares, calibration in outputs]

    def _keep_out_of_bag(self, means: Floats) -> None:
        by_output = self._probabilities(means)
        padded = np.zeros((means.shape[1], max(map(len, by_output)), len(by_output)))
        for output, probabilities in enumerate(by_output):
            padded[:, : len(probabilities), output] = probabilities.T
        self.oob_decision_function_ = padded if len(by_output) > 1 else padded[..., 0]

    def _default_score(self, means: Floats, data: Dataset, rows: Ints) -> float:
        predicted = [shares.argmax(axis=0) for shares in self._shares(means)]
        return float((data.targets[:, rows] == predicted).all(axis=0).mean())
