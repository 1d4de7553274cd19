"""A fitted linear model or network as plain arrays, which outlive any version of scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from ..._core.types import Floats
from ..._runtime.records import Record


@dataclass(frozen=True, eq=False)
class Layers(Record, saved_as="layers"):
    """Dense layers with a ReLU between them.

    They are in double precision, so that no row's output depends on the other rows of a batch.
    """

    weights: Sequence[Floats]  # each of shape (n_inputs, n_outputs)
    biases: Sequence[Floats]

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """A copy of one of scikit-learn's linear models or networks."""
        if hasattr(fitted, "coefs_"):
            weights, biases = fitted.coefs_, fitted.intercepts_
        else:
            weights, biases = [np.atleast_2d(fitted.coef_).T], [np.atleast_1d(fitted.intercept_)]
        return cls(*([np.array(own, np.float64) for own in part] for part in (weights, biases)))

    def towards(self, other: Self, fraction: float) -> Self:
        weights, biases = (
            [a + fraction * (b - a) for a, b in zip(*pair, strict=True)]
            for pair in [(self.weights, other.weights), (self.biases, other.biases)]
        )
        return type(self)(weights, biases)

    def for_unscaled_inputs(self, factors: Floats) -> Self:
        """For layers that were trained on X times `factors`: the same function of X itself."""
        return type(self)([factors[:, None] * self.weights[0], *self.weights[1:]], self.biases)

    def with_outputs_scaled(self, scale: float, shift: float) -> Self:
        weights, biases = scale * self.weights[-1], scale * self.biases[-1] + shift
        return type(self)([*self.weights[:-1], weights], [*self.biases[:-1], biases])

    def outputs(self, X: Floats, has_classes: bool) -> Floats:
        """Predictions, or probabilities with shape (n_rows, n_classes)."""
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            X = np.maximum(X @ weights + biases, 0)
        raw = X @ self.weights[-1] + self.biases[-1]
        if not has_classes:
            return raw[:, 0]
        return expit(raw * [-1, 1]) if raw.shape[1] == 1 else softmax(raw, axis=1)
