"""A fitted member, whose outputs are in the order of the ensemble's classes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from .._core.types import Array, Floats, Ints
from .._data.rows import count_rows, take_columns
from .._data.targets import find_classes, match_classes
from .._runtime.records import Record
from .libraries import has_decision_threshold, is_frozen


@contextmanager
def naming_errors(name: str, method: str) -> Iterator[None]:
    """Name the member in any error, which keeps its type and traceback."""
    try:
        yield
    except Exception as error:
        prefix = f"Member {name!r} failed in {method}"
        if error.args == (str(error),):
            error.args = (f"{prefix}: {error}",)
        else:
            error.add_note(f"{prefix}.")
        raise


@dataclass(frozen=True)
class Member(Record, saved_as="member"):
    """Every method takes the ensemble's whole X, and none calls the estimator on zero rows.

    Attributes
    ----------
    name : str
        What errors and reports call it.
    estimator : estimator
        Fitted.
    kind : str or None
        For a bagged member or a fold model, the name of the estimator that it is a clone of.
    labels : ndarray or None
        What the estimator's classes 0, 1, ... stand for, if it was fitted on encoded labels.
        Several may stand for the same label.
    columns : ndarray or None
        The columns of X that it sees, if not all.
    """

    name: str
    estimator: Any
    kind: str | None = None
    labels: Array | None = None
    columns: Ints | None = None

    @property
    def classes(self) -> Array:
        """The label of each column of its probabilities."""
        return np.asarray(self.estimator.classes_) if self.labels is None else self.labels

    def call(self, method: str, X: Any, **params: Any) -> Any:
        """What the estimator returns, as it is."""
        if isinstance(self.estimator, DummyClassifier):
            params = {}  # they are for the member that it stands in for
        with naming_errors(self.name, method):
            return getattr(self.estimator, method)(take_columns(X, self.columns), **params)

    def values(self, X: Any, **params: Any) -> Floats:
        """A regressor's predictions, with shape (n_rows,) unless there are several outputs."""
        if count_rows(X) == 0:
            return np.empty(0)
        values = self._numbers("predict", X, params)
        return values[:, 0] if values.shape[1] == 1 else values

    def codes(self, X: Any, classes: Array, **params: Any) -> Ints:
        """The position in `classes` of each predicted label."""
        if count_rows(X) == 0:
            return np.empty(0, np.intp)
        predicted = np.asarray(self.call("predict", X, **params)).reshape(count_rows(X))
        if self.labels is not None:
            if is_frozen(self.estimator) and hasattr(self.estimator, "classes_"):
                # It was trained elsewhere, so its own classes need not be 0, 1, ...
                predicted = match_classes(predicted, np.asarray(self.estimator.classes_), self.name)
            predicted = self.labels[predicted.astype(np.intp)]
        return match_classes(predicted, classes, f"The output of member {self.name!r}")

    def probabilities(self, X: Any, classes: Array, **params: Any) -> Floats:
        """With shape (n_rows, n_classes). A class that the member does not know has zero."""
        aligned = np.zeros((count_rows(X), len(classes)))
        if len(aligned):
            own = self._numbers("predict_proba", X, params)
            # Renormalise, or float32 outputs would miss a sum of 1 by more than metrics allow.
            own = own / own.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
            positions = self._positions(classes, own, "predict_proba")
            if len(set(positions.tolist())) < len(positions):
                return own @ (positions[:, None] == np.arange(len(classes)))
            aligned[:, positions] = own
        return aligned

    def votes(self, X: Any, classes: Array, soft: bool = True, **params: Any) -> Floats:
        """Its probabilities if `soft` and it has any, or else 1 for the predicted class."""
        if soft and hasattr(self.estimator, "predict_proba"):
            return self.probabilities(X, classes, **params)
        codes = self.codes(X, classes, **params)
        return (codes[:, None] == np.arange(len(classes))).astype(np.float64)

    def choices(self, X: Any, classes: Array, votes: Floats) -> Ints:
        """The same as `codes`, but read off its `votes` for X unless it has its own threshold."""
        return self.codes(X, classes) if self._has_decision_threshold else votes.argmax(axis=1)

    def margins(self, X: Any, classes: Array, **params: Any) -> Floats:
        """Its decision function: (n_rows,) for two classes, or else (n_rows, n_classes)."""
        if count_rows(X) == 0 or isinstance(self.estimator, DummyClassifier):
            aligned = 2 * self.probabilities(X, classes) - 1
        else:
            own = self._numbers("decision_function", X, params)
            if own.shape[1] == 1:
                own = np.hstack([-own, own])
            # A class that the member does not know ranks last, and on the negative side.
            aligned = np.tile(own.min(axis=1, keepdims=True, initial=-1), len(classes))
            aligned[:, self._positions(classes, own, "decision_function")] = own
        return aligned[:, 1] if len(classes) == 2 else aligned

    @cached_property
    def _has_decision_threshold(self) -> bool:
        return has_decision_threshold(self.estimator)

    def _numbers(self, method: str, X: Any, params: dict[str, Any]) -> Floats:
        numbers = np.asarray(self.call(method, X, **params), np.float64)
        if np.isnan(numbers).any():
            raise ValueError(
                f"Member {self.name!r} returned NaN from {method}. Check that member and its "
                "input, or set it to 'drop'."
            )
        return numbers.reshape(count_rows(X), -1)

    def _positions(self, classes: Array, output: Floats, method: str) -> Ints:
        # A member without classes_ is assumed to have the ensemble's.
        is_named = self.labels is not None or hasattr(self.estimator, "classes_")
        own = self.classes if is_named else classes
        if output.shape[1] != len(own):
            raise ValueError(
                f"Member {self.name!r} returned {output.shape[1]} columns from {method} for "
                f"{len(own)} classes. Give it one output per class."
            )
        return match_classes(own, classes, f"Member {self.name!r}")


def unite_classes(label_sets: Iterable[Array]) -> Array:
    """The sorted labels that occur in any of the sets."""
    label_sets = list(label_sets)
    if len({labels.dtype.kind in "biuf" for labels in label_sets}) > 1:
        # As objects, or NumPy would turn the numbers into text and hide the mix.
        label_sets = [labels.astype(object) for labels in label_sets]
    return find_classes(np.concatenate(label_sets), "The members' classes_")
