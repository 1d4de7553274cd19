"""The checked arguments of an ensemble's `fit`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._input.held_out import RelatedRows, Splitter
from .._input.skimming import skim_table
from .._input.targets import (
    learn_classes,
    match_classes,
    read_groups,
    read_weights,
    read_y,
    regression_targets,
)
from .._utils.types import Array, Floats, Ints
from .rows import count_rows, read_rows


@dataclass(frozen=True)
class TrainingData:
    """X as the user gave it, and the rest as arrays. `classes` is None unless y holds labels."""

    X: Any
    y: Array
    classes: Array | None = None
    weight: Floats | None = None
    groups: Array | None = None

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        has_labels: bool,
        multi_output: bool = False,
    ) -> Self:
        X = read_rows(X)
        n_rows = count_rows(X)
        y = read_y(y, n_rows, "y", multi_output)
        if has_labels:
            classes = _read_classes(y)
        else:
            classes, y = None, regression_targets(y, "y").T.reshape(y.shape)
        weight = read_weights(sample_weight, n_rows, "sample_weight")
        return cls(X, y, classes, weight, _read_groups(groups, n_rows))

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def counted_rows(self) -> Ints:
        """All but those of weight zero."""
        return np.arange(len(self)) if self.weight is None else np.flatnonzero(self.weight)

    @cached_property
    def splitter(self) -> Splitter:
        """Of the counted rows, which it numbers from 0."""
        rows = self.counted_rows
        y = self.targets.reshape(len(self), -1)[rows, 0]
        if self.groups is not None:
            related = RelatedRows(np.unique_inverse(self.groups[rows])[1])
        else:
            table = skim_table(self.X, len(self), None if len(rows) == len(self) else rows)
            related = RelatedRows.find(table, y.astype(np.float64), self.classes is not None)
        return Splitter(len(rows), None if self.classes is None else y, related)

    @cached_property
    def related(self) -> Array | None:
        """Equal for counted rows that are no independent draws. None if all rows are."""
        labels = self.splitter.related.sampling_units()
        if labels is None:
            return None
        related = np.full(len(self), -1)
        related[self.counted_rows] = labels
        return related

    @cached_property
    def targets(self) -> Array:
        """y as numbers: a label is its position in `classes`."""
        return self.y if self.classes is None else match_classes(self.y, self.classes, "y")


def _read_classes(y: Array) -> Array:
    classes = learn_classes(y, "y")
    if len(classes) < 2:
        raise ValueError(
            f"y has one class only, {classes.tolist()[0]!r}. A classifier needs at least two."
        )
    return classes


def _read_groups(groups: Any, n_rows: int) -> Array | None:
    """Checked, but as the user gave them: members and splitters receive them."""
    return None if read_groups(groups, n_rows) is None else np.asarray(groups)
