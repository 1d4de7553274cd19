"""The base of estimators that turn X, y and the weights into a `Dataset`."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state

from .._input.dataset import Dataset, Given
from .._input.reading import RawTable
from .._input.table import Table
from .._members.columns import remember_columns
from .._members.libraries import tags_of
from .._members.rows import count_rows, read_rows
from .._utils.parameters import Rules
from .._utils.types import Array


class Supervised(BaseEstimator, ABC):
    """It leaves the cells of X to its members. Estimators made of our trees read them instead."""

    _rules: ClassVar[Rules]
    random_state: Any

    @abstractmethod
    def _weigh_rows(self, given: Given, name: str, is_new: bool) -> Given:
        """The rows with their final weights. For a new model, first learn what y is."""

    @abstractmethod
    def _encode(self, given: Given, table: Table, name: str) -> Dataset:
        """The rows with their targets as numbers."""

    @property
    def _classes(self) -> Array | None:
        return vars(self).get("classes_")

    def _read_rows(
        self, X: Any, y: Any, weight: Any, groups: Any = None, *, is_new: bool, suffix: str = ""
    ) -> Dataset:
        """Rows to learn from. For a new model, they also set the columns and the classes."""
        multi_output = self.__sklearn_tags__().target_tags.multi_output
        given = Given.read(*self._read_cells(X), y, weight, groups, multi_output, suffix)
        n_outputs = given.y.shape[1] if given.y.ndim == 2 else 1
        if is_new:
            self.n_outputs_ = n_outputs
        elif n_outputs != self.n_outputs_:
            raise ValueError(
                f"y{suffix} has {n_outputs} outputs, but the model has {self.n_outputs_}. Pass "
                "the same outputs."
            )
        given = self._weigh_rows(given, f"y{suffix}", is_new)
        return self._encode(given, self._encode_cells(given, is_new), f"y{suffix}")

    def _read_cells(self, X: Any) -> tuple[Any, RawTable]:
        """X for foreign estimators, and as a table: here one without columns."""
        X = read_rows(X)
        return X, RawTable(count_rows(X), 0, None)

    def _encode_cells(self, given: Given, is_new: bool) -> Table:
        if is_new:
            remember_columns(self, given.X)
        return Table(given.table.n_rows, 0, None, {})

    def _draw_key(self) -> int:
        """The seed from which every draw of a fit follows."""
        return int(check_random_state(self.random_state).randint(2**63 - 1, dtype=np.int64))


def with_input_tags_of(member: Any, tags: Tags) -> Tags:
    """X may be whatever the member takes."""
    if (of_member := tags_of(member)) is not None:
        for name in ("allow_nan", "sparse", "positive_only", "pairwise"):
            setattr(tags.input_tags, name, getattr(of_member.input_tags, name))
    return tags


def rows_first(by_output: Array) -> Array:
    """From (n_outputs, n_rows) to the shape that users get."""
    return by_output[0] if len(by_output) == 1 else np.ascontiguousarray(by_output.T)
