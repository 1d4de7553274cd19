"""How classifiers and regressors read y."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from .._input.dataset import Dataset, Given
from .._input.table import Table
from .._input.targets import learn_classes, match_classes, regression_targets, weights_of_classes
from .._utils.types import Array, Ints
from .supervised import Supervised


class QuantityTarget(RegressorMixin, Supervised):
    def _weigh_rows(self, given: Given, name: str, is_new: bool) -> Given:
        return given

    def _encode(self, given: Given, table: Table, name: str) -> Dataset:
        return given.encoded(table, regression_targets(given.y, name), None)


class ClassTarget(ClassifierMixin, Supervised):
    """With several outputs, `classes_` and `n_classes_` are lists."""

    classes_: Any
    n_classes_: Any

    @property
    def _classes_by_output(self) -> list[Array]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    def _weigh_rows(self, given: Given, name: str, is_new: bool) -> Given:
        if is_new:
            found = [learn_classes(labels, name) for labels in np.atleast_2d(given.y.T)]
            sizes = [len(classes) for classes in found]
            self.classes_, self.n_classes_ = (
                (found, sizes) if len(found) > 1 else (found[0], sizes[0])
            )
        class_weight = getattr(self, "class_weight", None)
        if class_weight is None or class_weight == "balanced_subsample":
            return given

        if isinstance(class_weight, str) or (
            isinstance(class_weight, Mapping) and given.y.ndim == 1
        ):
            class_weight = [class_weight] * self.n_outputs_
        if isinstance(class_weight, Mapping) or len(class_weight) != self.n_outputs_:
            raise ValueError(
                f"class_weight must be a list of {self.n_outputs_} dicts, one per output."
            )
        given_weight = np.ones(len(given.y)) if given.weight is None else given.weight
        weight = given_weight = given_weight / given_weight.max()
        outputs = zip(
            class_weight, self._classes_by_output, self._codes(given.y, name), strict=True
        )
        for own_weight, classes, codes in outputs:
            totals = np.bincount(codes, given_weight, len(classes))
            weight = weight * weights_of_classes(own_weight, classes, totals)[codes]
        if not weight.any():
            raise ValueError(f"class_weight is zero for every row of {name}. Make one positive.")
        return given.weighted(weight)

    def _encode(self, given: Given, table: Table, name: str) -> Dataset:
        n_classes = [len(classes) for classes in self._classes_by_output]
        return given.encoded(table, np.array(self._codes(given.y, name), np.float64), n_classes)

    def _codes(self, y: Array, name: str) -> list[Ints]:
        outputs = zip(np.atleast_2d(y.T), self._classes_by_output, strict=True)
        return [match_classes(labels, classes, name) for labels, classes in outputs]
