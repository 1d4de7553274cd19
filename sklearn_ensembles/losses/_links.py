"""Links: from a model's raw scores, of shape (n_scores, n_rows), to what users get."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit, softmax

from .._core.types import Array, Floats, Ints
from .._runtime.records import Record, require

# Keeps the raw score of a certain prediction finite, and within reach of the trees.
LEAST_PROBABILITY = 1e-9


@dataclass(frozen=True, eq=False)
class Link(Record, saved_as="identity"):
    """The identity link, and the base class of the others."""

    has_probabilities: ClassVar[bool] = True
    needs_positive: ClassVar[bool] = False  # whether predictions are always positive

    def to_prediction(self, raw: Floats) -> Floats:
        """A row per output, per class, or for the second of two classes."""
        return raw

    def to_raw(self, prediction: Floats) -> Floats:
        return prediction

    def predictions(self, raw: Floats) -> Floats:
        """The predictions of a regressor, in the shape that users get."""
        return rows_first(self.to_prediction(raw))

    def score_names(self, n_scores: int) -> list[str]:
        """A name for each raw score of a regressor."""
        return [f"y{i}" for i in range(n_scores)]

    def score_order(self, raw: Floats) -> Ints | None:
        """The index of the raw score behind each prediction, or None if they are in order."""
        return None

    def count_scores(self, n_predictions: int) -> int:
        """The number of raw scores that `to_raw` makes of this many predictions per row."""
        return n_predictions

    def probabilities(self, raw: Floats, output: int) -> Floats:
        """From the scores of one output, with shape (n_rows, n_classes)."""
        probabilities = self.to_prediction(raw)
        if len(probabilities) == 1:
            return np.column_stack([1 - probabilities[0], probabilities[0]])
        return (probabilities / probabilities.sum(axis=0)).T

    def top_class(self, raw: Floats, output: int) -> Ints:
        return self.probabilities(raw, output).argmax(axis=1)

    def decision(self, raw: Floats, n_stages: int) -> Floats:
        """`decision_function` after `n_stages` stages."""
        return rows_first(raw)

    def decision_scale(self, n_classes: int) -> tuple[float, float]:
        """The factor and offset that turn a class's raw score into what SHAP values explain."""
        return 1.0, 0.0


@dataclass(frozen=True, eq=False)
class QuantilesLink(Link, saved_as="quantiles"):
    """A score per level in each output. Sorting uncrosses them, and never raises their loss."""

    levels: Floats

    @property
    def ranks(self) -> Ints:
        return self.levels.argsort(kind="stable").argsort()

    def to_prediction(self, raw: Floats) -> Floats:
        return np.sort(self._by_output(raw), axis=1)[:, self.ranks].reshape(raw.shape)

    def to_raw(self, prediction: Floats) -> Floats:
        return prediction.repeat(len(self.levels), axis=0)

    def predictions(self, raw: Floats) -> Floats:
        found = np.ascontiguousarray(self._by_output(self.to_prediction(raw)).transpose(2, 0, 1))
        return found[:, 0] if found.shape[1] == 1 else found

    def count_scores(self, n_predictions: int) -> int:
        return n_predictions * len(self.levels)

    def score_names(self, n_scores: int) -> list[str]:
        n_outputs = n_scores // len(self.levels)
        outputs = [f"y{i} " for i in range(n_outputs)] if n_outputs > 1 else [""]
        return [f"{output}quantile {level:g}" for output in outputs for level in self.levels]

    def score_order(self, raw: Floats) -> Ints:
        order = self._by_output(raw).argsort(axis=1, kind="stable")[:, self.ranks]
        return (order + np.arange(0, len(raw), len(self.levels))[:, None, None]).reshape(raw.shape)

    def _by_output(self, raw: Floats) -> Floats:
        return raw.reshape(-1, len(self.levels), raw.shape[1])


@dataclass(frozen=True, eq=False)
class HazardLink(Link, saved_as="hazard"):
    """For log relative risks. It is empty until a finished fit has found the baseline hazard."""

    times: Floats = field(default_factory=lambda: np.empty(0))  # of the events, ascending
    log_cumulative_hazard: Floats = field(default_factory=lambda: np.empty(0))  # at a score of 0

    def survival(self, raw: Floats, times: Floats) -> Floats:
        """The probability of surviving past each time, with shape (n_rows, n_times)."""
        steps = np.append(-np.inf, self.log_cumulative_hazard)
        with np.errstate(over="ignore"):
            return np.exp(-np.exp(raw.T + steps[self.times.searchsorted(times, "right")]))

    def check(self) -> None:
        is_sound = self.times.ndim == 1 and self.times.shape == self.log_cumulative_hazard.shape
        require(is_sound, "its baseline hazard does not match its event times")


class LogLink(Link, saved_as="log"):
    needs_positive = True

    def to_prediction(self, raw: Floats) -> Floats:
        return np.exp(np.minimum(raw, 700))

    def to_raw(self, prediction: Floats) -> Floats:
        return np.log(np.maximum(prediction, 1e-300))


class LogitLink(Link, saved_as="logit"):
    def to_prediction(self, raw: Floats) -> Floats:
        return expit(raw)

    def to_raw(self, prediction: Floats) -> Floats:
        return logit(np.clip(prediction, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


class HalfLogitLink(LogitLink, saved_as="half_logit"):
    def to_prediction(self, raw: Floats) -> Floats:
        return expit(2 * raw)

    def to_raw(self, prediction: Floats) -> Floats:
        return super().to_raw(prediction) / 2


class SoftmaxLink(Link, saved_as="softmax"):
    def to_prediction(self, raw: Floats) -> Floats:
        odds = np.exp(raw - raw.max(axis=0))
        return odds / odds.sum(axis=0)

    def to_raw(self, prediction: Floats) -> Floats:
        raw = np.log(np.maximum(prediction, LEAST_PROBABILITY))
        return raw - raw.mean(axis=0)


class MarginLink(Link, saved_as="margin"):
    has_probabilities = False

    def to_prediction(self, raw: Floats) -> Floats:
        return (raw + 1) / 2

    def to_raw(self, prediction: Floats) -> Floats:
        return 2 * prediction - 1

    def top_class(self, raw: Floats, output: int) -> Ints:
        return (raw[0] > 0).astype(np.intp) if len(raw) == 1 else raw.argmax(axis=0)


@dataclass(frozen=True, eq=False)
class FractionLink(Link, saved_as="fractions"):
    """For the mean of the members' class fractions p, recalibrated as (p + e) ** w if at all."""

    decimals: int | None = None  # they are rounded, so that ties are exact
    calibration: Floats | None = None  # e and w per output

    def to_prediction(self, raw: Floats) -> Floats:
        return raw if self.decimals is None else raw.round(self.decimals, np.empty_like(raw))

    def probabilities(self, raw: Floats, output: int) -> Floats:
        if self.calibration is None:
            return self.to_prediction(raw).T
        e, w = self.calibration[output]
        return softmax(w * np.log(self.to_prediction(raw) + e), axis=0).T


@dataclass(frozen=True, eq=False)
class VoteLink(Link, saved_as="votes"):
    """For AdaBoost, whose raw scores are the total weight of the members that name each class."""

    weights: Floats
    temperature: float = 1.0

    def probabilities(self, raw: Floats, output: int) -> Floats:
        votes = raw.T
        odds = np.exp((votes - votes.max(axis=1, keepdims=True)) / self.temperature)
        totals = odds.sum(axis=1)
        probabilities = np.column_stack([own / totals for own in odds.T])
        # Votes that differ in their last bits can round to equal probabilities.
        if np.count_nonzero(odds > 1 - 1e-12) > len(odds):
            top = votes.argmax(axis=1)
            tied = np.flatnonzero(probabilities.argmax(axis=1) != top)
            probabilities[tied, top[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities

    def top_class(self, raw: Floats, output: int) -> Ints:
        return raw.argmax(axis=0)

    def decision(self, raw: Floats, n_stages: int) -> Floats:
        """Each class's mean vote, where a vote against counts -1 / (n_classes - 1)."""
        votes, weights = raw.T, self.weights[:n_stages]
        margins = (votes - (weights.sum() - votes) / (len(raw) - 1)) / abs(weights).sum()
        return margins[:, 1] - margins[:, 0] if len(raw) == 2 else margins

    def decision_scale(self, n_classes: int) -> tuple[float, float]:
        unit = (1 + (n_classes == 2)) / ((n_classes - 1) * abs(self.weights).sum())
        return n_classes * unit, -self.weights.sum() * unit


@dataclass(frozen=True, eq=False)
class IsolationLink(Link, saved_as="isolation"):
    """From a relative path length to a score from -1 to 0. Outliers score below the offset."""

    offset: float = -0.5

    def to_prediction(self, raw: Floats) -> Floats:
        return -np.exp2(-raw)

    def decision(self, raw: Floats, n_stages: int = 0) -> Floats:
        return self.to_prediction(raw)[0] - self.offset

    def predictions(self, raw: Floats) -> Array:
        return np.where(self.decision(raw) < 0, -1, 1)


def rows_first(by_output: Array) -> Array:
    """From (n_outputs, n_rows) to the shape that users get."""
    return by_output[0] if len(by_output) == 1 else np.ascontiguousarray(by_output.T)
