"""Combines members' predictions row by row, where each member may cover only some rows."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from .._core.types import Array, Floats, Ints
from .member import Member

Voting = Literal["soft", "hard", "mean", "median", "margins"]
# Medians are found a block of rows at a time, which spares memory and lets Ctrl-C in.
VALUES_PER_SORT = 2**20


class Prediction(NamedTuple):
    """A member's output for some rows, or for all."""

    output: Array
    weight: float = 1.0
    rows: Ints | slice = slice(None)


class Aggregator(Protocol):
    def add(self, prediction: Prediction) -> None: ...

    def result(self) -> Floats:
        """NaN for the rows that no prediction covers."""


class MeanAggregator:
    """Keeps a running sum, so that memory does not grow with the number of members."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._sums = np.zeros(shape)
        self._weights = np.zeros(shape[:1] + (1,) * (len(shape) - 1))

    def add(self, prediction: Prediction) -> None:
        self._sums[prediction.rows] += prediction.weight * prediction.output
        self._weights[prediction.rows] += prediction.weight

    def result(self) -> Floats:
        return self._sums / np.where(self._weights > 0, self._weights, np.nan)


class MedianAggregator:
    """The weighted median. With even weights it is the ordinary one."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._outputs: list[Floats] = [np.full(shape, np.nan)]
        self._weights = [0.0]

    def add(self, prediction: Prediction) -> None:
        self._outputs.append(np.full(self._shape, np.nan))
        self._outputs[-1][prediction.rows] = prediction.output
        self._weights.append(prediction.weight)

    def result(self) -> Floats:
        step = 1 + VALUES_PER_SORT // (len(self._outputs) * math.prod(self._shape[1:]))
        starts = range(0, max(self._shape[0], 1), step)
        return np.concatenate([self._median(slice(start, start + step)) for start in starts])

    def _median(self, rows: slice) -> Floats:
        outputs = np.stack([own[rows] for own in self._outputs], axis=-1)
        order = outputs.argsort(axis=-1)
        outputs = np.take_along_axis(outputs, order, axis=-1)
        below = np.where(np.isnan(outputs), 0, np.array(self._weights)[order]).cumsum(axis=-1)
        # Where the weights split in equal halves, up to rounding, two outputs share the middle.
        lower, upper = (
            np.take_along_axis(outputs, (below >= half).argmax(axis=-1)[..., None], axis=-1)
            for half in (below[..., -1:] * (0.5 - 1e-12), below[..., -1:] * (0.5 + 1e-12))
        )
        return (lower[..., 0] + upper[..., 0]) / 2


def combine(predictions: Iterable[Prediction], n_rows: int, median: bool = False) -> Floats:
    """The weighted mean or median of one prediction or more."""
    aggregator = None
    for prediction in predictions:
        aggregator = aggregator or new_aggregator((n_rows, *prediction.output.shape[1:]), median)
        aggregator.add(prediction)
    if aggregator is None:
        raise ValueError("There are no outputs to combine.")
    return aggregator.result()


def new_aggregator(shape: tuple[int, ...], median: bool = False) -> Aggregator:
    return MedianAggregator(shape) if median else MeanAggregator(shape)


def covered_rows(outputs: Floats) -> Ints:
    """The rows for which an aggregator has a result."""
    return np.flatnonzero(~np.isnan(outputs.reshape(len(outputs), -1)[:, 0]))


class VoteCounter:
    """The total weight of the members that predict each class."""

    def __init__(self, n_rows: int, n_classes: int) -> None:
        self._votes, self._rows = np.zeros((n_rows, n_classes)), np.arange(n_rows)

    def add(self, prediction: Prediction) -> None:
        self._votes[self._rows, prediction.output] += prediction.weight

    def result(self) -> Floats:
        return self._votes


def voting_output(
    member: Member, X: Any, voting: Voting, classes: Array | None, **params: Any
) -> Floats:
    """What the member puts into a vote of this kind."""
    if classes is None:
        return member.values(X, **params)
    if voting == "margins":
        return member.margins(X, classes, **params)
    return member.votes(X, classes, soft=voting == "soft", **params)


def score_out_of_bag(
    stages: Iterable[Iterable[Prediction]],
    aggregator: Aggregator,
    score: Callable[[Floats, Ints], float],
    least_rows: int = 2,
) -> tuple[Floats, Floats]:
    """The out-of-bag outputs of all stages, and `score(outputs, rows)` after each stage.

    A row that was never out of bag is NaN, and is left out of the score.
    """
    curve = []
    for predictions in stages:
        for prediction in predictions:
            if len(prediction.output):
                aggregator.add(prediction)
        outputs = aggregator.result()
        rows = covered_rows(outputs)
        curve.append(score(outputs[rows], rows) if len(rows) >= least_rows else np.nan)
    return outputs, np.array(curve, np.float64)
