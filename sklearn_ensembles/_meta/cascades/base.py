"""What CascadeClassifier and OneVsRestCascadeClassifier share."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Bunch

from ..._core.types import Array, Bools, Floats, Ints
from ..._data.dataset import Dataset
from ..._data.rows import count_rows, take_rows
from ..base import MemberEnsemble


class Exits(NamedTuple):
    """The rows that leave at one stage, with their labels as positions in `classes_`."""

    rows: Ints
    codes: Ints
    probability: Floats
    settled: Bools


class BaseCascade(ClassifierMixin, MemberEnsemble):
    _needs_all_members = True

    def decide(self, X: Any) -> Bunch:
        """Predict each row, and report which stage decided it. Later stages never see that row.

        Returns
        -------
        Bunch
            Four arrays, each with one entry per row:

            - ``label``: the predicted class, as from ``predict``.
            - ``stage``: the index of the stage that decided the row, from 0.
            - ``probability``: the probability of ``label``.
            - ``settled``: false if the last stage has a threshold and the row does not reach it.
        """
        X = self._check_X(X)
        return gather(self._walk(X), self.classes_)

    def predict(self, X: Any) -> Array:
        """The predicted class of each row, including rows that ``decide`` marks as not settled."""
        return self.decide(X).label

    def fit_thresholds(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Choose the thresholds again on new data, with the current parameters and no refit.

        Parameters
        ----------
        X, y : as for ``fit``
            A validation set that no stage was trained on.
        sample_weight : array-like of shape (n_samples,), default=None
            Rows of weight zero are left out. All other rows count equally.
        groups : array-like of shape (n_samples,), default=None
            Group labels. Each group counts as one independent row.

        Returns
        -------
        self
        """
        X = self._check_X(X)
        self._check_parameters()
        data = Dataset.read(X, y, sample_weight, groups, reads_cells=False, multi_output=False)
        self._assign(self._recertified(data.with_classes([self.classes_])))
        return self

    def _walk(self, X: Any) -> Iterator[Exits]:
        """Run one stage per step, on the rows that are still undecided."""
        raise NotImplementedError

    def _recertified(self, data: Dataset) -> Any:
        """The learner's result for the fitted stages, with thresholds from these rows."""
        raise NotImplementedError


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
    """The given ascending rows of X. The first stage gets X itself, not a copy."""
    return X if len(rows) == count_rows(X) else take_rows(X, rows)
