"""Combines members' outputs row by row, where each member may speak for some rows only."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from .._utils.types import Floats, Ints

# Medians are found a block of rows at a time, which spares memory and lets Ctrl-C in.
VALUES_PER_SORT = 2**20


class Ballot(NamedTuple):
    """A member's output for some rows, or for all."""

    output: Floats
    weight: float = 1.0
    rows: Ints | slice = slice(None)


class Tally(Protocol):
    def add(self, ballot: Ballot) -> None: ...

    def result(self) -> Floats:
        """NaN for the rows that no ballot covers."""


class MeanTally:
    """Keeps a running sum, so that memory does not grow with the number of members."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._sums = np.zeros(shape)
        self._weights = np.zeros(shape[:1] + (1,) * (len(shape) - 1))

    def add(self, ballot: Ballot) -> None:
        self._sums[ballot.rows] += ballot.weight * ballot.output
        self._weights[ballot.rows] += ballot.weight

    def result(self) -> Floats:
        return self._sums / np.where(self._weights > 0, self._weights, np.nan)


class MedianTally:
    """The weighted median. With even weights it is the ordinary one."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._outputs: list[Floats] = [np.full(shape, np.nan)]
        self._weights = [0.0]

    def add(self, ballot: Ballot) -> None:
        self._outputs.append(np.full(self._shape, np.nan))
        self._outputs[-1][ballot.rows] = ballot.output
        self._weights.append(ballot.weight)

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


def combine(ballots: Iterable[Ballot], n_rows: int, median: bool = False) -> Floats:
    """The weighted mean or median of one ballot or more."""
    tally = None
    for ballot in ballots:
        tally = tally or new_tally((n_rows, *ballot.output.shape[1:]), median)
        tally.add(ballot)
    if tally is None:
        raise ValueError("There are no outputs to combine.")
    return tally.result()


def new_tally(shape: tuple[int, ...], median: bool = False) -> Tally:
    return MedianTally(shape) if median else MeanTally(shape)


def covered_rows(outputs: Floats) -> Ints:
    """The rows for which a tally has a result."""
    return np.flatnonzero(~np.isnan(outputs.reshape(len(outputs), -1)[:, 0]))
