"""Centred, bounded columns without missing values, for a linear model or a neural network."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from ..._core.types import Floats, Ints
from ..._runtime.records import Record
from .combinations import dense_columns

MOST_CATEGORIES = 32  # the most frequent categories of a column are one-hot encoded
MOST_DEVIATIONS = 5  # from the mean; larger values are clipped
# A column with more skew is mapped to a normal distribution, through this many quantiles.
MOST_SKEW, N_QUANTILES = 2, 200


@dataclass(frozen=True, eq=False)
class Scaling(Record, saved_as="scaling"):
    """Each output is a piecewise linear function of one column, and constant beyond its knots.

    So no trend is extrapolated. An indicator of a category has one peak, and that of a missing
    value is flat.
    """

    columns: Ints
    knots: list[Floats]
    values: list[Floats]
    if_missing: Floats

    @classmethod
    def fit(cls, sample: Any, columns: Ints, categories: list[int], most_outputs: int) -> Self:
        """Learn from the sample, for as many of `columns` as fit into `most_outputs`."""
        outputs: list[tuple[int, Floats, Floats, float]] = []
        for j, x in zip(columns.tolist(), dense_columns(sample, columns).T, strict=True):
            known = x[np.isfinite(x)]
            curves = _indicators(known) if j in categories else _standardised(known)
            own = [(knots, values, 0.0) for knots, values in curves]
            if 0 < len(known) < len(x):
                own.append((np.zeros(1), np.zeros(1), 1.0))
            for knots, values, if_missing in own[: most_outputs - len(outputs)]:
                mean = _interpolated(x, knots, values, if_missing).mean()
                outputs.append((j, knots, values - mean, if_missing - mean))
        return cls(
            columns=np.array([own[0] for own in outputs], np.intp),
            knots=[own[1] for own in outputs],
            values=[own[2] for own in outputs],
            if_missing=np.array([own[3] for own in outputs]),
        )

    def transform(self, matrix: Any, dtype: type = np.float64) -> Floats:
        used, position = np.unique_inverse(self.columns)
        source = np.ascontiguousarray(dense_columns(matrix, used).T)
        scaled: Floats = np.empty((len(self.columns), matrix.shape[0]), dtype)
        for i, curve in enumerate(zip(self.knots, self.values, self.if_missing, strict=True)):
            scaled[i] = _interpolated(source[position[i]], *curve)
        return np.ascontiguousarray(scaled.T)


def _interpolated(x: Floats, knots: Floats, values: Floats, if_missing: float) -> Floats:
    return np.where(np.isnan(x), if_missing, np.interp(x, knots, values))


def _indicators(codes: Floats) -> list[tuple[Floats, Floats]]:
    levels, counts = np.unique_counts(codes)
    frequent = levels[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
    return [(level + np.array([-1, 0, 1]), np.array([0.0, 1, 0])) for level in frequent]


def _standardised(known: Floats) -> list[tuple[Floats, Floats]]:
    """The curve that standardises a numeric column, in a list that is empty if it is constant."""
    if len(known) == 0 or known.min() == known.max():
        return []
    # In a unit in which neither huge nor tiny numbers overflow.
    unit = abs(known).max()
    x = np.sort(known / unit)
    body = x.clip(*np.quantile(x, [0.005, 0.995]))
    body = body if body[0] < body[-1] else x
    mean, deviation = body.mean(), body.std()
    if abs((((body - mean) / deviation) ** 3).mean()) <= MOST_SKEW:
        ends = (mean + deviation * MOST_DEVIATIONS * np.array([-1, 1])).clip(x[0], x[-1])
        return [(unit * ends, (ends - mean) / deviation)]
    knots = np.unique(x[np.linspace(0, len(x) - 1, N_QUANTILES).round().astype(np.intp)])
    scores = ndtri((x.searchsorted(knots) + x.searchsorted(knots, "right")) / (2 * len(x)))
    scaled = np.interp(x, knots, scores)
    return [(unit * knots, (scores - scaled.mean()) / scaled.std())]
