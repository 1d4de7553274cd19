"""All that the cascade and the one-class-at-a-time chain share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Bunch

from .._input.targets import match_classes, read_groups, read_weights, read_y
from .._members.data import TrainingData
from .._members.ensemble import MemberEnsemble
from .._members.rows import count_rows, take_rows
from .._members.validation import counted_rows, split_key
from .._utils.state import all_or_nothing
from .._utils.types import Array, Bools, Floats, Ints


class Exits(NamedTuple):
    """The rows that leave at one stage, with their labels as positions in `classes_`."""

    rows: Ints
    codes: Ints
    probability: Floats
    settled: Bools


class BaseCascade(ClassifierMixin, MemberEnsemble, ABC):
    _has_vote: ClassVar[bool] = False
    _needs_all_members: ClassVar[bool] = True
    confidence: float
    cv: Any
    guarantee_: str | None

    def decide(self, X: Any) -> Bunch:
        """What becomes of each row. No stage sees a row that has left.

        Returns
        -------
        Bunch
            Of four arrays, with an entry per row:

            - ``label``: as from ``predict``.
            - ``stage``: where the row left, from 0.
            - ``probability``: that of the label.
            - ``settled``: false if the last stage has a threshold and the row misses it.
        """
        X = self._read(X)
        return gather(self._walk(X), self.classes_)

    def predict(self, X: Any) -> Array:
        """A class for each row, settled or not."""
        return self.decide(X).label

    def fit_thresholds(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Choose the thresholds again, for the present parameters, and refit no stage.

        Parameters
        ----------
        X, y : as for ``fit``
            Rows that no stage was trained on.
        sample_weight : array-like of shape (n_samples,), default=None
            Rows of weight zero are left out. The others count alike.
        groups : array-like of shape (n_samples,), default=None
            Each group counts once.

        Returns
        -------
        self
        """
        X = self._read(X)
        self._check_parameters()
        n_rows = count_rows(X)
        data = TrainingData(X, read_y(y, n_rows, "y", False), self.classes_)
        match_classes(data.y, self.classes_, "y")
        weight = read_weights(sample_weight, n_rows, "sample_weight")
        data = replace(data, weight=weight, groups=read_groups(groups, n_rows))
        with all_or_nothing(self, keep_fit=True):
            self._calibrate(data, counted_rows(data), split_key(self.random_state))
        return self

    @abstractmethod
    def _walk(self, X: Any) -> Iterator[Exits]:
        """Ask one stage per step, about the rows that are left."""

    @abstractmethod
    def _calibrate(self, data: TrainingData, rows: Ints, key: int) -> None:
        """Set the thresholds and `guarantee_` from what the fitted stages say of these rows."""


def gather(exits: Iterable[Exits], classes: Array) -> Bunch:
    """The result of `decide`, in the order of X."""
    exits = list(exits)
    rows, codes, probability, settled = map(np.concatenate, zip(*exits, strict=True))
    stage = np.repeat(np.arange(len(exits)), [len(own.rows) for own in exits])
    order = np.empty_like(rows)
    order[rows] = np.arange(len(rows))
    return Bunch(
        label=classes[codes[order]],
        stage=stage[order],
        probability=probability[order],
        settled=settled[order],
    )


def rows_left(X: Any, rows: Ints) -> Any:
    """For ascending rows. The first stage gets X itself, not a copy."""
    return X if len(rows) == count_rows(X) else take_rows(X, rows)
